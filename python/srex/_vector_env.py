"""Many games stepped at once, with the interface of `ale_py.AtariVectorEnv`."""

import json
import numbers
import os
import secrets
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from _srex_launcher import rom_folder
from srex._ids import NOT_GIVEN, sticky_probability
from srex._native import Emulators
from srex._step import RAM_BYTES

Bytes = NDArray[np.uint8]
Info = dict[str, Any]
StepResult = tuple[Bytes, NDArray[np.int32], NDArray[np.bool_], NDArray[np.bool_], Info]
FRAMES_PER_SECOND, SCREEN_WIDTH = 60, 160


def whole(name: str, value: object, least: int, most: int = 2**31 - 1) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} is {value!r}, but it must be a whole number from {least} to {most}")
    return int(value)


def _refuse_unless(supported: bool, argument: str, lacking: str) -> None:
    if not supported:
        raise ValueError(f"{argument} cannot be honoured: srex has no {lacking}\nLeave that argument out.")


def _seed(seed: object, offset: int = 0) -> int:
    """A seed of any size, plus `offset`, as the 64 bits that an emulator takes."""
    if not isinstance(seed, numbers.Integral) or int(seed) < 0:
        raise ValueError(f"a seed is {seed!r}, but it must be a whole number from 0 up")
    number = int(seed) + offset
    return number if number < 2**64 else int(np.random.SeedSequence(number).generate_state(1, np.uint64)[0])


def _seeds(seed: int | ArrayLike | None, count: int) -> list[int | None]:
    """One for each of `count` environments. As in ale-py, a listed seed of -1 is none."""
    if seed is None:
        return [None] * count
    if np.ndim(seed) == 0:
        return [_seed(seed, index) for index in range(count)]
    if np.shape(seed) != (count,):
        raise ValueError(f"seed has the shape {np.shape(seed)}, but {count} environments need a seed")
    return [None if one in (None, -1) else _seed(one) for one in np.asarray(seed, object)]


class VectorEnv(gymnasium.vector.VectorEnv[Bytes, ArrayLike, NDArray[Any]]):
    """`num_envs` copies of an Atari game, preprocessed and stacked, stepped on all cores.

    The arguments, spaces and `info` are those of `ale_py.AtariVectorEnv` 0.12.1. `mode` and `difficulty` choose a
    variant of the game, numbered as in ALE. `ale_actions` holds ALE's number, from 0 to 17, for each action.

    `game` may be an id of Gymnasium's, such as `ALE/Pong-v5`, whose sticky actions are then the default. `info` also
    has the step's unclipped `game_reward`, the game's `score` so far over all lives, and `game_over`, which says that
    this score is final. With `obs_type="ram"`, an observation is the console's 128 bytes of memory.
    """

    def __init__(
        self,
        game: str,
        num_envs: int,
        *,
        batch_size: int = 0,
        num_threads: int = 0,
        thread_affinity_offset: int = -1,
        max_num_frames_per_episode: int = 108000,
        repeat_action_probability: float = NOT_GIVEN,
        full_action_space: bool = False,
        continuous: bool = False,
        continuous_action_threshold: float = 0.5,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        img_height: int = 84,
        img_width: int = 84,
        grayscale: bool = True,
        stack_num: int = 4,
        frameskip: int = 4,
        maxpool: bool = True,
        noop_max: int = 30,
        episodic_life: bool = False,
        life_loss_info: bool = False,
        reward_clipping: bool = True,
        use_fire_reset: bool = True,
        mode: int | None = None,
        difficulty: int | None = None,
        render_mode: str | None = None,
        obs_type: str | None = None,
    ) -> None:
        self.num_envs = self.batch_size = whole("num_envs", num_envs, 1, 65536)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        _refuse_unless(batch_size in (0, num_envs), "a batch_size other than num_envs", "asynchronous mode")
        _refuse_unless(thread_affinity_offset == -1, "thread_affinity_offset", "way to pin its threads")
        _refuse_unless(not continuous, "continuous", "continuous actions")
        _refuse_unless(continuous_action_threshold == 0.5, "continuous_action_threshold", "continuous actions")
        _refuse_unless(self.autoreset_mode != AutoresetMode.DISABLED, "autoreset_mode", "mode without resets")
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode is {render_mode!r}, but it must be 'rgb_array' or None")
        repeat_action_probability = sticky_probability(game, repeat_action_probability)
        if not 0 <= repeat_action_probability <= 1:
            raise ValueError(f"repeat_action_probability is {repeat_action_probability}, but it must be from 0 to 1")
        if obs_type not in (None, "grayscale", "rgb", "ram"):
            raise ValueError(f"obs_type is {obs_type!r}, but it must be 'grayscale', 'rgb' or 'ram'")
        grayscale = obs_type != "rgb" if obs_type else grayscale
        if obs_type == "ram":
            is_plain = (img_height, img_width) == (84, 84) and stack_num in (1, 4)
            _refuse_unless(is_plain, "img_height, img_width or stack_num", "way to resize or stack the RAM")
            stack_num, img_height, img_width = 1, 1, RAM_BYTES
        stack, height = whole("stack_num", stack_num, 1, 1024), whole("img_height", img_height, 1)
        width = whole("img_width", img_width, 1)
        variant = {"mode": mode, "difficulty": difficulty}
        self._preprocessing: dict[str, Any] = {
            "repeat_action_probability": float(repeat_action_probability),
            "full_action_space": bool(full_action_space),
            "frameskip": whole("frameskip", frameskip, 1, 1024),
            "max_num_frames_per_episode": whole("max_num_frames_per_episode", max_num_frames_per_episode, 1),
            "noop_max": whole("noop_max", noop_max, 0, 10000),
            "use_fire_reset": bool(use_fire_reset),
            "episodic_life": bool(episodic_life),
            "life_loss_info": bool(life_loss_info),
            "reward_clipping": bool(reward_clipping),
            "maxpool": bool(maxpool),
            "frame": {"height": height, "width": width, "rgb": not grayscale},
            "shows_ram": obs_type == "ram",
            "stack_num": stack,
            "variant": {name: whole(name, value, 0) for name, value in variant.items() if value is not None},
        }
        self._game, self._threads = game, whole("num_threads", num_threads, 0, 1024)
        self._open_emulators: Emulators | None = self._open()

        pixels = (stack, height, width) if grayscale else (stack, height, width, 3)
        shape = (RAM_BYTES,) if obs_type == "ram" else pixels
        self._shape = (self.num_envs, *shape)
        self.render_mode, self.episodic_life = render_mode, bool(episodic_life)
        self.metadata = {
            "autoreset_mode": self.autoreset_mode,
            "render_modes": ["rgb_array"],
            "render_fps": FRAMES_PER_SECOND / frameskip,
        }
        self.ale_actions = self._emulators.actions()
        self.single_observation_space = Box(0, 255, shape, np.uint8)
        self.single_action_space = Discrete(len(self.ale_actions))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: int | ArrayLike | None = None, options: Info | None = None) -> tuple[Bytes, Info]:
        """Starts a new game in every environment, or in those that `options["reset_mask"]` marks.

        They take the seeds `seed`, `seed + 1` and so on, or one each from an array.
        """
        options = dict(options or {})
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if options:
            raise ValueError(f"reset has no option {next(iter(options))!r}\nIts one option is 'reset_mask'.")
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask is {mask.dtype} of shape {mask.shape}, but it must be {self.num_envs} bools")
        self._reset(np.flatnonzero(mask).tolist(), seed)
        if isinstance(seed, numbers.Integral):
            super().reset(seed=int(seed))
        return self._observe()

    def step(self, actions: ArrayLike) -> StepResult:
        """Plays one action in each environment. Returns observations, rewards, terminations, truncations and info."""
        self._emulators.step(self._listed(actions))
        return self._step_result()

    def send(self, actions: ArrayLike) -> None:
        """Starts a step on the other threads, and returns at once."""
        self._emulators.send(self._listed(actions))

    def recv(self) -> StepResult:
        """Finishes the step that `send` started."""
        self._emulators.recv()
        return self._step_result()

    def render(self) -> Any:
        """A tuple of each console's screen in colour, if `render_mode` asks for it."""
        return None if self.render_mode is None else tuple(map(self._screen, range(self.num_envs)))

    def get_ram(self) -> Bytes:
        """Each console's memory, [num_envs, 128], as of the last observation."""
        return np.frombuffer(self._emulators.ram(), np.uint8).reshape(self.num_envs, -1)

    def get_state(self) -> list[bytes]:
        """For each environment, all that decides its future, random streams included."""
        return list(map(self._emulators.state, range(self.num_envs)))

    def set_state(self, states: Sequence[bytes | None], *, seed: int | ArrayLike | None = None) -> tuple[Bytes, Info]:
        """Puts each environment into a state from `get_state`, or with None leaves it. Returns what `reset` does.

        With a `seed`, the games are the same but their sticky actions are new: environment i takes `seed + i`, or the
        i-th of an array.
        """
        self._restore(range(self.num_envs), states, seed)
        return self._observe()

    def close_extras(self, **kwargs: Any) -> None:
        """Ends the threads."""
        self._open_emulators = None

    def __getstate__(self) -> dict[str, Any]:
        """For `pickle` and `copy`: a copy has emulators of its own, which play on as these would."""
        return vars(self) | {"_open_emulators": self._open_emulators and self._open_emulators.save()}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        # That is how release 0.1.0 stored them.
        if "_settings" in attributes:
            self._preprocessing = json.loads(vars(self).pop("_settings"))[0]
        if (states := attributes["_open_emulators"]) is not None:
            self._open_emulators = self._open()
            self._restore(range(self.num_envs), states, None)

    def _reset(self, indices: Sequence[int], seed: int | ArrayLike | None) -> None:
        self._emulators.reset(list(zip(indices, _seeds(seed, len(indices)), strict=True)), secrets.randbits(63))

    def _restore(self, indices: Sequence[int], states: Sequence[bytes | None], seed: int | ArrayLike | None) -> None:
        if not all(isinstance(state, bytes | None) for state in states):
            raise TypeError("set_state takes a list with bytes from get_state(), or None, for each environment")
        if len(states) != len(indices):
            raise ValueError(f"there are {len(states)} states for {len(indices)} environments")
        given = zip(indices, states, _seeds(seed, len(indices)), strict=True)
        self._emulators.restore([(index, state, own) for index, state, own in given if state is not None])

    def _open(self) -> Emulators:
        roms, threads = rom_folder(), self._threads or len(os.sched_getaffinity(0))
        settings = json.dumps([self._preprocessing, self.autoreset_mode.value])
        return Emulators(self._game, [roms] if roms else [], settings, self.num_envs, threads)

    @property
    def _emulators(self) -> Emulators:
        if self._open_emulators is None:
            raise gymnasium.error.ClosedEnvironmentError("the environment has been closed")
        return self._open_emulators

    def _listed(self, actions: ArrayLike) -> list[int]:
        array = np.asarray(actions)
        if array.shape != (self.num_envs,) or array.dtype.kind not in "iu":
            raise ValueError(f"actions are {array.dtype} of shape {array.shape}, but must be {self.num_envs} integers")
        listed: list[int] = array.tolist()
        return listed

    def _screen(self, index: int) -> Bytes:
        return np.frombuffer(self._emulators.screen(index), np.uint8).reshape(-1, SCREEN_WIDTH, 3)

    def _observe(self) -> tuple[Bytes, Info]:
        observations, *_, info = self._result()
        return observations, info

    def _step_result(self) -> StepResult:
        _, _, terminations, truncations, info = result = self._result()
        if self.autoreset_mode == AutoresetMode.SAME_STEP and (terminations | truncations).any():
            info["final_obs"] = np.ndarray(self._shape, np.uint8, self._emulators.final_observations())
        return result

    def _result(self) -> StepResult:
        emulators = self._emulators
        reports: NDArray[np.int32] = np.ndarray((9, self.num_envs), np.int32, emulators.reports())
        info = {
            "env_id": np.arange(self.num_envs, dtype=np.int32),
            "lives": reports[3],
            "frame_number": reports[4],
            "episode_frame_number": reports[5],
            "score": reports[6],
            "game_over": reports[7].astype(bool),
            "game_reward": reports[8],
        }
        observations: Bytes = np.ndarray(self._shape, np.uint8, emulators.observations())
        return observations, reports[0], reports[1].astype(bool), reports[2].astype(bool), info
