"""srex's vector environment and bonuses as Stable-Baselines3's own kind of environment."""

import os
import time
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor, ResultsWriter
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from srex._density import Bonus
from srex._frames import check_space, newest_frame
from srex._vector_env import Info, VectorEnv

__all__ = ["VecAddBonus", "VecEnv"]


class VecEnv(vec_env.VecEnv):
    """A `srex.VectorEnv`, whose keyword arguments it takes, and which is its attribute `envs`.

    At the end of each whole game, `info["episode"]` has its unclipped score, so that is what `ep_rew_mean` shows. With
    `monitor_dir`, the scores are also written there, for `srex report`.
    """

    def __init__(
        self, game: str, num_envs: int, *, monitor_dir: str | os.PathLike[str] | None = None, **arguments: Any
    ) -> None:
        if "autoreset_mode" in arguments:
            raise ValueError("Stable-Baselines3 always resets within the step\nLeave autoreset_mode out.")
        self.envs = VectorEnv(game, num_envs, autoreset_mode="SameStep", **arguments)
        super().__init__(num_envs, self.envs.single_observation_space, self.envs.single_action_space)
        self.metadata = self.metadata | {"render_fps": self.envs.metadata["render_fps"]}
        self._started, self._lengths = time.time(), np.zeros(num_envs, int)
        self._log = None
        if monitor_dir is not None:
            os.makedirs(monitor_dir, exist_ok=True)
            header: dict[str, float | str] = {"t_start": self._started, "env_id": game}
            self._log = ResultsWriter(os.fspath(monitor_dir), header, extra_keys=("score", "game_over"))

    def reset(self) -> VecEnvObs:
        observations, info = self.envs.reset(seed=np.array(self._seeds, object))
        self._reset_seeds()
        self.reset_infos, self._lengths[:] = _listed(info), 0
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self.envs.send(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminations, truncations, info = self.envs.recv()
        finals, done = info.pop("final_obs", observations), terminations | truncations
        infos = _listed(info | {"TimeLimit.truncated": truncations})
        self._lengths += 1
        for env in np.flatnonzero(done).tolist():
            infos[env]["terminal_observation"] = finals[env]
            if info["game_over"][env] or self.envs.episodic_life:
                self._end_game(env, infos[env])
        return observations, rewards.astype(np.float32), done, infos

    def _end_game(self, env: int, info: Info) -> None:
        info["episode"] = {"r": info["score"], "l": int(self._lengths[env]), "t": round(time.time() - self._started, 6)}
        self._lengths[env] = 0
        if self._log:
            self._log.write_row(info["episode"] | {"score": info["score"], "game_over": True})

    def get_images(self) -> list[NDArray[np.uint8] | None]:
        return list(self.envs.render() or [None] * self.num_envs)

    def close(self) -> None:
        self.envs.close()
        if self._log:
            self._log.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """All the environments are one object, so each has that one's attributes."""
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise ValueError("all the environments are one object, so an attribute cannot be set for only some")
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **named: Any) -> list[Any]:
        """Calls one of the methods that give something for each environment."""
        if method_name not in ("get_ram", "get_state", "render"):
            raise AttributeError(f"env_method can call get_ram, get_state and render, but not {method_name}")
        results = getattr(self.envs, method_name)(*arguments, **named)
        return [None if results is None else results[env] for env in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """It does a `Monitor`'s work, which `evaluate_policy` asks about before it takes whole games' scores."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def _listed(info: Info) -> list[Info]:
    return [
        dict(zip(info, row, strict=True)) for row in zip(*(values.tolist() for values in info.values()), strict=True)
    ]


class VecAddBonus(vec_env.VecEnvWrapper):
    """What `srex.wrappers.AddBonus` makes of a `VecEnv`."""

    def __init__(self, envs: vec_env.VecEnv, kind: str, beta: float) -> None:
        super().__init__(envs)
        check_space(envs.observation_space)
        self.bonus, self.beta = Bonus(kind, envs.num_envs), beta

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, done, infos = self.venv.step_wait()
        finals = (info.get("terminal_observation", one) for one, info in zip(observations, infos, strict=True))
        intrinsic = np.float32(self.beta) * self.bonus([newest_frame(final) for final in finals], done)
        for info, reward, added in zip(infos, rewards.tolist(), intrinsic.tolist(), strict=True):
            info.setdefault("game_reward", reward)
            info["intrinsic_reward"] = added
        return observations, rewards + intrinsic, done, infos
