"""Measures the Python package, or a peer of it, from Python. It prints frames per second.

Usage: srex_python_bench.py {srex|envpool|ale-py} GAME ENVS SECONDS
       srex_python_bench.py {bonus|no-bonus} FRAMES
"""

import contextlib
import importlib
import io
import sys
import tempfile
import time
from typing import Any

from srex_peer import steps_per_second

SKIP = 4


def environments(library: str, game: str, envs: int) -> Any:
    """One thread, and the defaults of ale-py's vector environment, which EnvPool has too but for the clipping."""
    if library == "envpool":
        name = game.title().replace("_", "") + "-v5"
        make = importlib.import_module("envpool").make
        return make(name, env_type="gymnasium", num_envs=envs, num_threads=1, reward_clip=True)
    module, kind = ("srex", "VectorEnv") if library == "srex" else ("ale_py", "AtariVectorEnv")
    return getattr(importlib.import_module(module), kind)(game, envs, num_threads=1)


def emulation(library: str, game: str, envs: int, seconds: float) -> float:
    """Per second of CPU time, which on one core is the time on the clock less that of other programs."""
    pool = environments(library, game, envs)
    actions = (pool.action_space if library == "envpool" else pool.single_action_space).n
    return SKIP * steps_per_second(pool, envs, actions, seconds, time.process_time)


def training(with_bonus: bool, frames: int) -> float:
    """The `cpu` schedule. A bonus of zeros changes nothing that is learned.

    The warm-up is short, and no step waits for its episode's end, so that updates begin at once.
    """
    srex, numpy = map(importlib.import_module, ("srex", "numpy"))
    bonus = (lambda step: numpy.zeros(len(step.done))) if with_bonus else None
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        start, settings = time.perf_counter(), {"actor.warmup_steps": 1000, "learner.tau": 0}
        settings |= {"bonus.beta": 1} if with_bonus else {}
        run = srex.train(config="cpu+mmc", game="venture", frames=frames, run_dir=folder, bonus=bonus, set=settings)
        return float(run.frames / (time.perf_counter() - start))


if __name__ == "__main__":
    what, *rest = sys.argv[1:]
    if what.endswith("bonus"):
        print(training(what == "bonus", int(rest[0])))
    else:
        print(emulation(what, rest[0], int(rest[1]), float(rest[2])))
