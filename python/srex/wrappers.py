"""srex's bonuses in the reward of a vector environment."""

import sys
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from srex._density import Bonus
from srex._frames import check_space, newest_frames

__all__ = ["AddBonus"]


class AddBonus(VectorWrapper):
    """Adds `beta` times `srex.Bonus(kind, **keys)` to each reward.

    `info["intrinsic_reward"]` is what was added. `bonus` is the `srex.Bonus`, for its `state_dict`. Given a `VecEnv` of
    Stable-Baselines3, this makes one of those.
    """

    def __new__(cls, envs: Any = None, *arguments: Any, **named: Any) -> Any:
        sb3 = sys.modules.get("stable_baselines3.common.vec_env")
        if sb3 is None or not isinstance(envs, sb3.VecEnv):
            return super().__new__(cls)
        from srex.sb3 import VecAddBonus

        return VecAddBonus(envs, *arguments, **named)

    def __init__(self, envs: VectorEnv[Any, Any, Any], kind: str, beta: float, **keys: float) -> None:
        super().__init__(envs)
        check_space(envs.single_observation_space)
        self.bonus, self.beta = Bonus(kind, envs.num_envs, **keys), beta
        # ale-py states its mode as an attribute.
        mode = envs.metadata.get("autoreset_mode") or getattr(envs.unwrapped, "autoreset_mode", "NextStep")
        self._mode = AutoresetMode(mode)
        self._done, self._episode_frames = np.zeros(envs.num_envs, bool), np.zeros(envs.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        self._done[mask] = False
        self.bonus.reset(mask)
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminations, truncations, info = self.env.step(actions)
        done, episode_frames = terminations | truncations, info.get("episode_frame_number", np.zeros(self.num_envs))
        played = np.ones(self.num_envs, bool)
        if self._mode == AutoresetMode.NEXT_STEP:
            # The step after an end only resets, unless that end was a lost life and the game has gone on.
            played = ~self._done | (episode_frames > self._episode_frames)
        self._done, self._episode_frames = done, episode_frames

        # A reset within the step has taken the place of the last frame.
        ended = np.flatnonzero(done).tolist() if self._mode == AutoresetMode.SAME_STEP and "final_obs" in info else []
        frames = newest_frames(observations, {env: info["final_obs"][env] for env in ended})
        envs, intrinsic = np.flatnonzero(played), np.zeros(self.num_envs, np.float32)
        intrinsic[envs] = np.float32(self.beta) * self.bonus._learn(envs, frames[envs], done[envs], rewards[envs])
        info = info | {"intrinsic_reward": intrinsic, "_intrinsic_reward": np.ones(self.num_envs, bool)}
        return observations, (rewards + intrinsic).astype(np.float32), terminations, truncations, info
