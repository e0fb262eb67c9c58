"""What a user's bonus is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import NDArray

SIDE, RAM_BYTES = 84, 128
# The bytes of a message: for the run's frames, and for each emulator.
HEADER_BYTES, STEP_BYTES = 8, 2 * 4 + 2 * SIDE * SIDE + RAM_BYTES + 4


@dataclass(frozen=True)
class Step:
    """One step of each of N emulators. The arrays are new each time, so a bonus may keep them."""

    frames: NDArray[np.uint8]
    """[N, 84, 84]: the grey frame that the step led to. Where it ended the episode, this is from before the reset."""
    ram: NDArray[np.uint8]
    """[N, 128]: the console's memory at that frame."""
    actions: NDArray[np.int64]
    """[N]: the action taken, numbered from 0 to 17 as in ALE."""
    done: NDArray[np.bool_]
    """[N]: whether the game ended or was truncated, so that the next step belongs to a new episode."""
    previous_frames: NDArray[np.uint8]
    """[N, 84, 84]: the frame that was acted on."""
    rewards: NDArray[np.int32]
    """[N]: the game's reward, unclipped."""
    lives: NDArray[np.int32]
    """[N]: the lives left after the step."""
    first: NDArray[np.bool_]
    """[N]: whether the step is the first of its episode."""
    terminated: NDArray[np.bool_]
    """[N]: whether the game is over."""
    truncated: NDArray[np.bool_]
    """[N]: whether the episode reached its cap on frames."""
    frame_count: int
    """The run's frames before this step, as on TensorBoard's axis. It is 0 during the warm-up."""
    _logged: list[tuple[str, float | None]] = field(default_factory=list, repr=False)
    # It holds the way to ask for the features, for as long as the trainer waits for this step's bonus.
    _askers: list[Callable[[], NDArray[np.uint8]]] = field(default_factory=list, repr=False)

    @cached_property
    def features(self) -> NDArray[np.float32]:
        """[N, F]: the agent's φ of the state acted on, by its latest weights. It is computed only if it is read."""
        if not self._askers:
            raise RuntimeError("step.features can first be read only while the bonus is called with that step")
        return self._askers[0]().view(np.float32).reshape(len(self.done), -1)

    def log(self, tag: str, value: SupportsFloat | NDArray[Any]) -> None:
        """Adds a number, or the mean of an array or a tensor, to a mean that goes to the run's TensorBoard."""
        if not isinstance(tag, str) or not tag:
            raise ValueError(f"the tag is {tag!r}, but it must be a name such as 'curiosity/loss'.")
        mean = float(np.mean(as_array(value)))
        self._logged.append((tag, mean if math.isfinite(mean) else None))


def as_array(values: Any) -> NDArray[Any]:
    """A tensor gives its list from any device, and with or without a gradient."""
    return np.asarray(values.tolist() if hasattr(values, "detach") else values)


def read_step(message: NDArray[np.uint8], ask_for_features: Callable[[], NDArray[np.uint8]]) -> Step:
    """The step in a message that crates/experiment/src/python_link.rs describes."""
    count = (len(message) - HEADER_BYTES) // STEP_BYTES
    ends = HEADER_BYTES + count * np.cumsum([0, 2 * 4, 2 * SIDE * SIDE, RAM_BYTES])
    header, numbers, pixels, ram, rest = np.split(message, ends)
    rewards, lives = numbers.view(np.int32).reshape(2, count)
    frames, previous_frames = pixels.reshape(2, count, SIDE, SIDE)
    first, terminated, truncated = rest[count:].view(bool).reshape(3, count)
    return Step(
        frames=frames,
        ram=ram.reshape(count, RAM_BYTES),
        actions=rest[:count].astype(np.int64),
        done=terminated | truncated,
        previous_frames=previous_frames,
        rewards=rewards,
        lives=lives,
        first=first,
        terminated=terminated,
        truncated=truncated,
        frame_count=int(header.view(np.int64)[0]),
        _askers=[ask_for_features],
    )
