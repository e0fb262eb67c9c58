"""One game as a `gymnasium.Env`, and the ids under which Gymnasium makes it."""

from typing import Any

import gymnasium

from srex._ids import V5
from srex._native import action_names, games
from srex._vector_env import Bytes, Info, VectorEnv
from srex._wrappers import Ale, refuse_second_preprocessing


class Env(gymnasium.Env[Bytes, Any]):
    """One of the environments of a `VectorEnv`, whose keyword arguments it takes. It never resets itself.

    It has no threads to end, so it can still be used after `close`, as Stable-Baselines3's `check_env` does.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, game: str, *, frameskip: int = 4, **arguments: Any) -> None:
        if "autoreset_mode" in arguments:
            raise ValueError("a single environment has no autoreset_mode\nLeave it out, or use gymnasium.make_vec.")
        self._envs = VectorEnv(game, 1, frameskip=frameskip, **arguments)
        self._frames_per_step = frameskip
        self._lost_life = False
        self.render_mode = self._envs.render_mode
        self.metadata = {**self.metadata, "render_fps": self._envs.metadata["render_fps"]}
        self.ale = Ale(self._envs)
        self.ale_actions = self._envs.ale_actions
        self.action_space = self._envs.single_action_space

    # A wrapper that preprocesses reads one of these two as it is made.
    @property
    def observation_space(self) -> gymnasium.Space[Bytes]:
        refuse_second_preprocessing(self._frames_per_step)
        return self._envs.single_observation_space

    @observation_space.setter
    def observation_space(self, space: gymnasium.Space[Bytes]) -> None:
        self._envs.single_observation_space = space

    @property
    def _frameskip(self) -> int:
        refuse_second_preprocessing(self._frames_per_step)
        return self._frames_per_step

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        """Starts a new game. Without a seed, it goes on instead where `life_loss_info` has just reported a lost life."""
        super().reset(seed=seed)
        if options:
            raise ValueError(f"reset has no option {next(iter(options))!r}")
        goes_on, self._lost_life = self._lost_life and seed is None, False
        return _first(*(self._envs._observe() if goes_on else self._envs.reset(seed=seed)))

    def step(self, action: Any) -> tuple[Bytes, float, bool, bool, Info]:
        if not self._in_episode():
            raise gymnasium.error.ResetNeeded("the episode has ended\nCall reset() first.")
        observations, rewards, terminations, truncations, infos = self._envs.step([action])
        observation, info = _first(observations, infos)
        self._lost_life = bool(terminations[0]) and self._in_episode()
        return observation, float(rewards[0]), bool(terminations[0]), bool(truncations[0]), info

    def render(self) -> Any:
        """The console's screen in colour, if `render_mode` asks for it."""
        self._envs.render_mode = self.render_mode
        return None if self.render_mode is None else self._envs.render()[0]

    def get_action_meanings(self) -> list[str]:
        """ALE's name for each action, such as `NOOP`."""
        names = action_names()
        return [names[action] for action in self.ale_actions]

    def get_ram(self) -> Bytes:
        """The console's 128 bytes of memory."""
        return self._envs.get_ram().ravel()

    def get_state(self) -> bytes:
        """All that decides the environment's future, random streams included."""
        return self._envs.get_state()[0]

    def set_state(self, state: bytes) -> tuple[Bytes, Info]:
        """Goes back to a state from `get_state`. Returns what `reset` does."""
        self._lost_life = False
        return _first(*self._envs.set_state([state]))

    def _in_episode(self) -> bool:
        return self._envs._emulators.in_episode()[0]


def _first(observations: Bytes, infos: Info) -> tuple[Bytes, Info]:
    return observations[0], {key: values[0].item() for key, values in infos.items() if key != "env_id"}


def register_games() -> None:
    for game in games():
        gymnasium.register(
            f"srex/{game.title().replace('_', '')}-v5",
            entry_point="srex._env:Env",
            vector_entry_point="srex:VectorEnv",
            kwargs={"game": game, **V5},
        )
