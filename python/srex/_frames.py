"""Finding the frame that a bonus learns in the observations of other libraries."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from srex._step import SIDE


def check_space(space: gymnasium.Space[Any]) -> None:
    """Refuses observations that hold no grey frame of 84×84 bytes."""
    shape = space.shape or ()
    is_stack = len(shape) == 3 and (shape[1:] == (SIDE, SIDE) or shape[:2] == (SIDE, SIDE) and shape[2] != 3)
    if space.dtype != np.uint8 or not (is_stack or shape == (SIDE, SIDE)):
        raise ValueError(
            f"an observation is {space.dtype} of shape {shape}, but the bonus needs grey frames of 84×84 bytes\n"
            "Put AddBonus after the resizing, and before any scaling."
        )


def newest_frames(observations: NDArray[np.uint8], finals: Mapping[int, NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """That of each observation, which is one frame or a stack along its first axis or its last. Those in `finals`, by
    their places, stand for the ones that a reset has replaced."""
    newest: Any = np.s_[...] if observations.ndim == 3 else np.s_[..., -1]
    if observations.shape[2:] == (SIDE, SIDE):
        newest = np.s_[..., -1, :, :]
    frames = np.array(observations[newest])
    for env, final in finals.items():
        frames[env] = final[newest]
    return frames
