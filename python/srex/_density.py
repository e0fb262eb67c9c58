"""srex's own bonuses, for any training loop."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from srex._native import DensityModel
from srex._step import SIDE
from srex._vector_env import whole

# The version of what `state_dict` gives.
FORMAT = 1


class Bonus:
    """A built-in bonus that needs no agent: `"counts"`, `"sr-counts"` or `"cts"`. It gives the trainer's numbers.

    `gamma` is the discount of `"sr-counts"`.
    """

    def __init__(self, kind: str, num_envs: int, *, gamma: float = 0.5) -> None:
        self.kind, self.num_envs = kind, whole("num_envs", num_envs, 1, 65536)
        self._model = DensityModel(kind, gamma)

    def __call__(self, frames: ArrayLike, done: ArrayLike | None = None) -> NDArray[np.float32]:
        """Learns the uint8 frames [N, 84, 84] that a step led to, and gives the bonus of each before β.

        Where an episode is `done`, give its last frame, and not the first of the next. The models count over all
        episodes, so `done` changes no number. The GIL is released meanwhile.
        """
        array, shape = np.asarray(frames), (self.num_envs, SIDE, SIDE)
        if array.dtype != np.uint8 or array.shape != shape:
            raise ValueError(
                f"frames are {array.dtype} of shape {array.shape}, but they must be uint8 of shape {shape}\n"
                "Give the newest frame of each stack, as observations[:, -1]."
            )
        if done is not None and np.shape(done) != shape[:1]:
            raise ValueError(f"done has the shape {np.shape(done)}, but it must be {self.num_envs} bools")
        return self._learn(array)

    def _learn(self, frames: NDArray[np.uint8]) -> NDArray[np.float32]:
        return np.frombuffer(self._model.learn(frames.tobytes()), np.float32)

    def state_dict(self) -> dict[str, Any]:
        """All that it has learned, as plain data."""
        return {"format": FORMAT, "model": self._model.save()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if state.get("format") != FORMAT:
            raise ValueError("the state is not from srex.Bonus.state_dict(), or is from a newer srex")
        self._model.restore(state["model"])

    def __reduce__(self) -> tuple[Any, ...]:
        """For `pickle` and `copy`."""
        return type(self), (self.kind, self.num_envs), self.state_dict()

    __setstate__ = load_state_dict
