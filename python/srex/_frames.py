"""Finding the frame that a bonus learns in the observations of other libraries."""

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


def newest_frame(observation: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """That of one frame or one stack, whose frames lie along its first axis or its last."""
    if observation.ndim == 2:
        return observation
    frame: NDArray[np.uint8] = observation[-1] if observation.shape[1:] == (SIDE, SIDE) else observation[..., -1]
    return frame
