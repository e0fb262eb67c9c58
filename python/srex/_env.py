"""One game as a `gymnasium.Env`, and the ids under which Gymnasium makes it."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from srex._ids import V5
from srex._native import action_names, games
from srex._vector_env import Bytes, Info, VectorEnv
from srex._wrappers import Ale, refuse_second_preprocessing


def with_monitor_defaults(arguments: dict[str, Any]) -> dict[str, Any]:
    """A monitor sums an episode's rewards, so they are the game's own by default. Where a lost life ends an episode that
    sum is no score anyway, and they are clipped, as Stable-Baselines3's `AtariWrapper` has it."""
    return {"reward_clipping": arguments.get("life_loss_info") or arguments.get("episodic_life")} | arguments


class Env(gymnasium.Env[Bytes, Any]):
    """One of the environments of a `VectorEnv`, whose keyword arguments it takes. It never resets itself.

    It has no threads to end, so it can still be used after `close`, as Stable-Baselines3's `check_env` does.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, game: str, **arguments: Any) -> None:
        if "autoreset_mode" in arguments:
            raise ValueError("a single environment has no autoreset_mode\nLeave it out, or use gymnasium.make_vec.")
        envs = VectorEnv(game, 1, **with_monitor_defaults(arguments))
        self._attach(envs, 0, as_image=arguments.get("stack_num") == 1)

    def _attach(self, envs: VectorEnv, index: int, as_image: bool) -> None:
        """Becomes that environment of `envs`. `as_image` joins a stack of colour frames along their channels."""
        self._envs, self._index, self._lost_life = envs, index, False
        self._frames_per_step = int(envs._preprocessing["frameskip"])
        stack, *frame = shape = envs._shape[1:]
        self._as_image = as_image and len(frame) == 3
        self.observation_space = Box(0, 255, (*frame[:2], 3 * stack) if self._as_image else shape, np.uint8)
        self.action_space, self.render_mode = envs.single_action_space, envs.render_mode
        self.metadata = {**self.metadata, "render_fps": envs.metadata["render_fps"]}
        self.ale, self.ale_actions = Ale(envs, index), envs.ale_actions

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        # Release 0.1.0 stored no index.
        if "_index" not in attributes:
            self._attach(self._envs, 0, as_image=False)
            self._lost_life = attributes["_lost_life"]

    # A wrapper that preprocesses reads one of these two as it is made.
    @property
    def observation_space(self) -> gymnasium.Space[Bytes]:
        refuse_second_preprocessing(self._frames_per_step)
        return self._observation_space

    @observation_space.setter
    def observation_space(self, space: gymnasium.Space[Bytes]) -> None:
        self._observation_space = space

    @property
    def _frameskip(self) -> int:
        refuse_second_preprocessing(self._frames_per_step)
        return self._frames_per_step

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        """Starts a new game. Without a seed, it goes on instead where `life_loss_info` has just reported a lost life."""
        super().reset(seed=seed)
        refuse_options(options)
        if not self._lost_life or seed is not None:
            self._envs._reset([self._index], seed)
        self._lost_life = False
        return self._observe()

    def step(self, action: Any) -> tuple[Bytes, float, bool, bool, Info]:
        emulators = self._envs._emulators
        if not emulators.in_episode(0):
            raise gymnasium.error.ResetNeeded("the episode has ended\nCall reset() first.")
        observations, rewards, terminations, truncations, _ = self._envs.step([action])
        self._lost_life = bool(terminations[0]) and emulators.in_episode(0)
        observation, info = self._shown(observations[0]), emulators.info(0)
        return observation, float(rewards[0]), bool(terminations[0]), bool(truncations[0]), info

    def render(self) -> Any:
        """The console's screen in colour, if `render_mode` asks for it."""
        return None if self.render_mode is None else self._envs._screen(self._index)

    def get_action_meanings(self) -> list[str]:
        """ALE's name for each action, such as `NOOP`."""
        names = action_names()
        return [names[action] for action in self.ale_actions]

    def get_ram(self) -> Bytes:
        """The console's 128 bytes of memory."""
        return self.ale.getRAM()

    def get_state(self) -> bytes:
        """All that decides the environment's future, random streams included."""
        return self._envs._emulators.state(self._index)

    def set_state(self, state: bytes, *, seed: int | None = None) -> tuple[Bytes, Info]:
        """Goes back to a state from `get_state`, with new sticky actions if there is a `seed`. Returns what `reset` does."""
        self._envs._restore([self._index], [state], seed)
        self._lost_life = False
        return self._observe()

    def _observe(self) -> tuple[Bytes, Info]:
        """The observation that the last step or reset led to, and the `info` of now."""
        emulators = self._envs._emulators
        stack: Bytes = np.ndarray(self._envs._shape[1:], np.uint8, emulators.final_observation(self._index))
        return self._shown(stack), emulators.info(self._index)

    def _shown(self, stacks: Bytes) -> Bytes:
        """One observation of the `VectorEnv` or a batch of them, in this environment's shape."""
        return np.concatenate(list(np.moveaxis(stacks, -4, 0)), axis=-1) if self._as_image else stacks


def refuse_options(options: Info | None) -> None:
    if options:
        raise ValueError(f"reset has no option {next(iter(options))!r}\nLeave the options out.")


def register_games() -> None:
    for game in games():
        gymnasium.register(
            f"srex/{game.title().replace('_', '')}-v5",
            entry_point="srex._env:Env",
            vector_entry_point="srex:VectorEnv",
            kwargs={"game": game, **V5},
        )
