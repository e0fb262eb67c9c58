"""srex's own bonuses, for any training loop."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from srex._native import BonusModel
from srex._step import SIDE
from srex._vector_env import whole

# The version of what `state_dict` gives.
FORMAT = 1


class Bonus:
    """A built-in bonus that needs no agent, such as `"sr-cells"` or `"cts"`. It gives the trainer's numbers.

    `keys` are its own settings, those under `bonus.KIND` in a config, such as `gamma`.
    """

    def __init__(self, kind: str, num_envs: int, **keys: float) -> None:
        self.kind, self.num_envs = kind, whole("num_envs", num_envs, 1, 65536)
        self._model = BonusModel(kind, [f"bonus.{kind}.{key}={value}" for key, value in keys.items()])
        self._at_start = np.ones(self.num_envs, bool)

    def __call__(
        self, frames: ArrayLike, done: ArrayLike | None = None, *, rewards: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """Learns the uint8 frames [N, 84, 84] that a step led to, and gives the bonus of each before β.

        Where an episode is `done`, give its last frame, and not the first of the next. `"sr-cells"` and
        `"first-visits"` need `done` and the game's `rewards`, and the others read neither. The GIL is released meanwhile.
        """
        array, shape = np.asarray(frames), (self.num_envs, SIDE, SIDE)
        if array.dtype != np.uint8 or array.shape != shape:
            raise ValueError(
                f"frames are {array.dtype} of shape {array.shape}, but they must be uint8 of shape {shape}\n"
                "Give the newest frame of each stack, as observations[:, -1]."
            )
        for name, values in {"done": done, "rewards": rewards}.items():
            if values is None and self._model.needs_rewards():
                raise ValueError(f"{self.kind} needs {name}\nCall it as bonus(frames, done, rewards=rewards).")
            if values is not None and np.shape(values) != shape[:1]:
                raise ValueError(f"{name} has the shape {np.shape(values)}, but it must have {self.num_envs} values")
        return self._learn(np.arange(self.num_envs), array, *(0 if it is None else it for it in (done, rewards)))

    def _learn(
        self, envs: NDArray[np.intp], frames: NDArray[np.uint8], done: ArrayLike, rewards: ArrayLike
    ) -> NDArray[np.float32]:
        """The same for the steps of some environments."""
        # Rounding away from 0 keeps the sign of a reward that was scaled.
        points = np.sign(rewards) * np.ceil(np.abs(rewards))
        steps = np.stack(np.broadcast_arrays(envs, self._at_start[envs], points), 1).astype(np.int32)
        self._at_start[envs] = done
        return np.frombuffer(self._model.learn(frames.tobytes(), steps.tobytes()), np.float32)

    def reset(self, mask: ArrayLike | None = None) -> None:
        """Says that all the environments, or those in the `mask`, have been reset before their episodes were done."""
        self._at_start[slice(None) if mask is None else np.asarray(mask, bool)] = True

    def state_dict(self) -> dict[str, Any]:
        """All that it has learned, as plain data."""
        return {"format": FORMAT, "model": self._model.save(), "at_start": self._at_start.tolist()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if state.get("format") != FORMAT:
            raise ValueError("the state is not from srex.Bonus.state_dict(), or is from a newer srex")
        self._model.restore(state["model"])
        at_start = state.get("at_start", ())
        self._at_start[:] = at_start if len(at_start) == self.num_envs else True

    def __reduce__(self) -> tuple[Any, ...]:
        """For `pickle` and `copy`."""
        return type(self), (self.kind, self.num_envs), self.state_dict()

    __setstate__ = load_state_dict
