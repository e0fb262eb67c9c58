"""srex's vector environment and bonuses as Stable-Baselines3's own kind of environment."""

import os
import time
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NoReturn

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor, ResultsWriter
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from srex._density import Bonus
from srex._env import Env, refuse_options, with_monitor_defaults
from srex._frames import check_space, newest_frames
from srex._monitor_log import environment_id, open_log
from srex._vector_env import Bytes, Info, VectorEnv

__all__ = ["VecAddBonus", "VecEnv"]


class _Member(Env):
    """One environment of a `VecEnv`, as `get_attr`, `set_attr` and `env_method` reach it."""

    def __init__(self, envs: VectorEnv, index: int, totals: NDArray[np.int64]) -> None:
        self._attach(envs, index, as_image=True)
        self._totals = totals

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        self._totals[:, self._index] = 0
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> NoReturn:
        raise ValueError("the environments of a VecEnv are stepped together\nCall its own step().")


class VecEnv(vec_env.VecEnv):
    """A `DummyVecEnv` of srex's single environments, whose keyword arguments it takes, stepped on all cores by the
    `srex.VectorEnv` that is its attribute `envs`.

    At the end of each whole game, `info["episode"]` has its unclipped score, so that is what `ep_rew_mean` shows. With
    `monitor_dir`, the scores are also added to the log there, for `srex report`.
    """

    def __init__(
        self, game: str, num_envs: int, *, monitor_dir: str | os.PathLike[str] | None = None, **arguments: Any
    ) -> None:
        if "autoreset_mode" in arguments:
            raise ValueError("Stable-Baselines3 always resets within the step\nLeave autoreset_mode out.")
        self.envs = VectorEnv(game, num_envs, autoreset_mode="SameStep", **with_monitor_defaults(arguments))
        # The points and the steps of each game under way.
        self._totals = np.zeros((2, num_envs), np.int64)
        self._members = [_Member(self.envs, index, self._totals) for index in range(num_envs)]
        first = self._members[0]
        super().__init__(num_envs, first.observation_space, first.action_space)
        # A `VecMonitor` writes this id into its log.
        self.metadata, self.spec = first.metadata, SimpleNamespace(id=environment_id(self.envs))
        self._log: ResultsWriter | None
        self._log, self._started = (None, time.time()) if monitor_dir is None else open_log(monitor_dir, self.envs)

    def reset(self) -> VecEnvObs:
        refuse_options(next(filter(None, self._options), None))
        observations, _ = self.envs.reset(seed=np.array(self._seeds, object))
        self._reset_seeds()
        self.reset_infos, self._totals[:] = list(map(self.envs._emulators.info, range(self.num_envs))), 0
        return self._members[0]._shown(observations)

    def step_async(self, actions: NDArray[Any]) -> None:
        self.envs.send(actions)

    def step_wait(self) -> VecEnvStepReturn:
        emulators = self.envs._emulators
        emulators.recv()
        observations, rewards, terminations, truncations, columns = self.envs._result()
        infos, done = emulators.step_infos(), terminations | truncations
        self._totals[0] += columns["game_reward"]
        self._totals[1] += 1
        for index in done.nonzero()[0].tolist():
            infos[index]["terminal_observation"], self.reset_infos[index] = self._members[index]._observe()
            if infos[index]["game_over"] or self.envs.episodic_life:
                self._end_game(index, infos[index])
        return self._members[0]._shown(observations), rewards.astype(np.float32), done, infos

    def _end_game(self, index: int, info: Info) -> None:
        points, steps = self._totals[:, index].tolist()
        info["episode"] = {"r": points, "l": steps, "t": round(time.time() - self._started, 6)}
        self._totals[:, index] = 0
        if self._log:
            # A game whose score came in part from `set_state` is not the agent's own.
            is_whole = info["game_over"] and points == info["score"]
            self._log.write_row(info["episode"] | {"score": points, "game_over": is_whole})

    def get_images(self) -> list[NDArray[np.uint8] | None]:
        return self.env_method("render")

    def close(self) -> None:
        self.envs.close()
        if self._log:
            self._log.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(member, attr_name) for member in self._chosen(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for member in self._chosen(indices):
            setattr(member, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **named: Any) -> list[Any]:
        return [method(*arguments, **named) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """It does a `Monitor`'s work, which `evaluate_policy` asks about before it takes whole games' scores."""
        return [wrapper_class is Monitor for _ in self._chosen(indices)]

    def _chosen(self, indices: VecEnvIndices) -> Iterator[_Member]:
        return (self._members[index] for index in self._get_indices(indices))


class VecAddBonus(vec_env.VecEnvWrapper):
    """What `srex.wrappers.AddBonus` makes of a `VecEnv`."""

    def __init__(self, envs: vec_env.VecEnv, kind: str, beta: float, **keys: float) -> None:
        super().__init__(envs)
        check_space(envs.observation_space)
        self.bonus, self.beta = Bonus(kind, envs.num_envs, **keys), beta

    def reset(self) -> VecEnvObs:
        self.bonus.reset()
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, done, infos = self.venv.step_wait()
        finals = {env: infos[env]["terminal_observation"] for env in np.flatnonzero(done).tolist()}
        frames = newest_frames(np.asarray(observations), finals)
        intrinsic = np.float32(self.beta) * self.bonus(frames, done, rewards=rewards)
        for info, added in zip(infos, intrinsic.tolist(), strict=True):
            info["intrinsic_reward"] = added
        return observations, rewards + intrinsic, done, infos
