"""Prints the frames per second of Stable-Baselines3's DQN on one thread, with the sizes of `cpu+dqn` and Mnih's network.

Usage: srex_sb3_dqn.py GAME SECONDS

It steps ale-py's vector environment, which is faster than the wrappers that come with Stable-Baselines3.
"""

import importlib
import sys
import time
from typing import Any

from srex_peer import ACTIONS, SKIP, environments

ENVS, BATCH, WARM_UP_STEPS, TARGET_EVERY_STEPS = 64, 128, 2_000, 4_000
VecEnv: Any = importlib.import_module("stable_baselines3.common.vec_env").VecEnv


class Emulators(VecEnv):  # type: ignore[misc]
    def __init__(self, game: str) -> None:
        self.pool = environments("ale-py", game, ENVS, 1, stack_num=4, autoreset_mode="SameStep")
        assert self.pool.single_action_space.n == ACTIONS
        super().__init__(ENVS, self.pool.single_observation_space, self.pool.single_action_space)

    def reset(self) -> Any:
        return self.pool.reset()[0]

    def step_async(self, actions: Any) -> None:
        self.pool.send(actions)

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, _ = self.pool.recv()
        return observations, rewards, terminated | truncated, [{} for _ in range(ENVS)]

    def get_attr(self, *_: object) -> list[None]:
        """Only `render_mode` is asked for."""
        return [None] * ENVS

    # The base class requires these, and DQN calls none of them.
    close = set_attr = env_method = env_is_wrapped = get_attr


def frames_per_second(game: str, seconds: float) -> float:
    importlib.import_module("torch").set_num_threads(1)
    schedule = {"batch_size": BATCH, "train_freq": 1, "gradient_steps": 1, "learning_starts": WARM_UP_STEPS}
    schedule |= {"buffer_size": 20_000, "target_update_interval": TARGET_EVERY_STEPS}
    exploration = {"exploration_initial_eps": 0.05, "exploration_final_eps": 0.05}
    dqn = importlib.import_module("stable_baselines3").DQN
    model = dqn("CnnPolicy", Emulators(game), device="cpu", **schedule, **exploration)
    model.learn(WARM_UP_STEPS + 3 * ENVS)
    start, first = time.perf_counter(), model.num_timesteps
    model.learn(10**9, lambda *_: time.perf_counter() - start < seconds, reset_num_timesteps=False)
    return float(SKIP * (model.num_timesteps - first) / (time.perf_counter() - start))


if __name__ == "__main__":
    print(frames_per_second(sys.argv[1], float(sys.argv[2])))
