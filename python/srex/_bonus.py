"""A user's bonus as the command calls on it: what it must return, and its state in a checkpoint."""

import contextlib
import json
import pickle
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from srex import _plain_pickle
from srex._step import Step, as_array

BonusFunction = Callable[[Step], Any]


class ServedBonus:
    """Unless the run is `trusted`, its state must be plain data."""

    def __init__(self, bonus: BonusFunction, trusted: bool) -> None:
        if not callable(bonus) or isinstance(bonus, type):
            raise TypeError(f"bonus is {bonus!r}, but it must be a function, or an instance of a class with __call__")
        if hasattr(bonus, "state_dict") != hasattr(bonus, "load_state_dict"):
            raise TypeError("the bonus has only one of state_dict and load_state_dict\nGive it both, or neither.")
        self._bonus, self._trusted, self._has_stepped = bonus, trusted, False
        # A bonus may make its state in its first step, so that is checked again.
        with contextlib.suppress(AttributeError):
            self._check_state()

    def answer(self, step: Step) -> bytes:
        """Its rewards as float32, and the JSON of what it has logged."""
        try:
            values = _checked(self._bonus(step), len(step.done))
        finally:
            step._askers.clear()
        if not self._has_stepped:
            self._has_stepped = True
            self._check_state()
        return values + json.dumps(step._logged).encode()

    def save(self) -> bytes:
        return pickle.dumps(self._bonus.state_dict(), protocol=4) if hasattr(self._bonus, "state_dict") else b""

    def restore(self, state: bytes) -> None:
        if not state:
            warnings.warn(
                "the checkpoint has no state of the bonus, so the run continues exactly only if the bonus keeps none. "
                "To have it saved, give the bonus state_dict and load_state_dict.",
                stacklevel=5,
            )
            return
        if not hasattr(self._bonus, "load_state_dict"):
            raise TypeError("the checkpoint has a state of the bonus, but this bonus has no load_state_dict")
        try:
            loaded = pickle.loads(state) if self._trusted else _plain_pickle.loads(state)
        except _plain_pickle.NotPlain as error:
            raise ValueError(
                f"the checkpoint's state of the bonus holds {error}, and loading that could run any code\n"
                "If you trust whoever made this run, pass trusted=True."
            ) from None
        self._bonus.load_state_dict(loaded)

    def _check_state(self) -> None:
        state = self.save()
        try:
            if state and not self._trusted:
                _plain_pickle.check(state)
        except _plain_pickle.NotPlain as error:
            raise TypeError(
                f"the bonus's state_dict holds {error}, which cannot be loaded safely\n"
                "Keep it to numbers, strings, containers, NumPy arrays and tensors, or pass trusted=True."
            ) from None


def _checked(returned: Any, count: int) -> bytes:
    values = as_array(returned)
    if values.shape != (count,) or values.dtype.kind not in "biuf":
        what = "None" if returned is None else f"{values.dtype} of shape {values.shape}"
        raise ValueError(f"the bonus returned {what}, but it must return {count} numbers, one for each emulator")
    usable = np.abs(values) <= np.finfo(np.float32).max
    if not usable.all():
        emulator = usable.argmin()
        raise ValueError(
            f"the bonus returned {values[emulator]} for emulator {emulator}, but must give finite float32s"
        )
    return values.astype(np.float32).tobytes()
