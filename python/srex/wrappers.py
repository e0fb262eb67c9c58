"""srex's bonuses in the reward of a vector environment."""

import sys
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from srex._density import Bonus
from srex._frames import check_space, newest_frame

__all__ = ["AddBonus"]


class AddBonus(VectorWrapper):
    """Adds `beta` times a built-in bonus, `"counts"` or `"cts"`, to each reward.

    `info["intrinsic_reward"]` is what was added, and `info["game_reward"]` is the game's own. `bonus` is the
    `srex.Bonus`, for its `state_dict`. Given a `VecEnv` of Stable-Baselines3, this makes one of those.
    """

    def __new__(cls, envs: Any = None, *arguments: Any, **named: Any) -> Any:
        sb3 = sys.modules.get("stable_baselines3.common.vec_env")
        if sb3 is None or not isinstance(envs, sb3.VecEnv):
            return super().__new__(cls)
        from srex.sb3 import VecAddBonus

        return VecAddBonus(envs, *arguments, **named)

    def __init__(self, envs: VectorEnv[Any, Any, Any], kind: str, beta: float) -> None:
        super().__init__(envs)
        check_space(envs.single_observation_space)
        self.bonus, self.beta = Bonus(kind, envs.num_envs), beta
        # ale-py states its mode as an attribute.
        mode = envs.metadata.get("autoreset_mode") or getattr(envs.unwrapped, "autoreset_mode", "NextStep")
        self._mode = AutoresetMode(mode)
        self._done, self._episode_frames = np.zeros(envs.num_envs, bool), np.zeros(envs.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._done[(options or {}).get("reset_mask", slice(None))] = False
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
        finals = info.get("final_obs", observations) if self._mode == AutoresetMode.SAME_STEP else observations
        frames = [newest_frame((finals if done[env] else observations)[env]) for env in np.flatnonzero(played)]
        intrinsic = np.zeros(self.num_envs, np.float32)
        intrinsic[played] = np.float32(self.beta) * self.bonus._learn(np.array(frames, np.uint8))
        everywhere = np.ones(self.num_envs, bool)
        added = {"intrinsic_reward": intrinsic, "_intrinsic_reward": everywhere}
        info = {"game_reward": rewards, "_game_reward": everywhere} | info | added
        return observations, (rewards + intrinsic).astype(np.float32), terminations, truncations, info
