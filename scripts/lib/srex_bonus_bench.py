"""Measures a bonus alone, on one thread and on recorded play. It prints the observed frames that it learns a second.

Usage: srex_bonus_bench.py {cts|counts|rllte}
"""

import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

GAME, ENVS, STEPS = "montezuma_revenge", 8, 128


def rllte(envs: Any, steps: list[tuple[Any, ...]]) -> None:
    """Its nearest bonus, the pseudo-counts of Never Give Up, used as its PPO does: one update for each rollout."""
    torch = importlib.import_module("torch")
    torch.set_num_threads(1)
    bonus = importlib.import_module("rllte.xplore.reward").PseudoCounts(envs)
    names = ("observations", "actions", "rewards", "terminateds", "truncateds", "next_observations")
    rollout = {
        name: torch.stack([torch.as_tensor(it).float() for it in part]) for name, part in zip(names, zip(*steps))
    }

    def learn() -> None:
        for step in zip(*rollout.values()):
            bonus.watch(*step)
        bonus.compute(rollout)

    report(learn)


def report(learn: Callable[[], object]) -> None:
    learn()
    rollouts, start = 0, time.process_time()
    while time.process_time() - start < 1:
        learn()
        rollouts += 1
    print(rollouts * STEPS * ENVS / (time.process_time() - start))


def main(kind: str) -> None:
    srex = importlib.import_module("srex")
    envs, steps = srex.VectorEnv(GAME, ENVS, stack_num=1, num_threads=1), []
    envs.action_space.seed(0)
    before = envs.reset(seed=0)[0]
    for actions in (envs.action_space.sample() for _ in range(STEPS)):
        after, rewards, terminations, truncations, _ = envs.step(actions)
        steps.append((before, actions, rewards, terminations, truncations, after))
        before = after
    if kind == "rllte":
        rllte(envs, steps)
    else:
        bonus = srex.Bonus(kind, ENVS)
        report(lambda: [bonus(step[-1][:, -1]) for step in steps])


if __name__ == "__main__":
    main(sys.argv[1])
