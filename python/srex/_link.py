"""Answers the requests of `srex train`. crates/experiment/src/python_link.rs is the other end, and describes them."""

import contextlib
import io
import json
import math
import os
import signal
import socket
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from srex._bonus import BonusFunction, ServedBonus
from srex._bonus_names import make
from srex._step import read_step

ANNOUNCE, BUILD, STEP, PROGRESS, SAVE, RESTORE = b"ABTPSR"
LENGTH_BYTES = 8
# Those on which the command saves and stops.
STOP_SIGNALS = (signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)


@dataclass(frozen=True)
class Progress:
    """Where a run stands at one point of its log."""

    frames: int
    score: float | None
    """The mean of the last 100 training episodes, or None if none has ended."""
    metrics: dict[str, float]
    """What TensorBoard was given at this point, by tag, such as `loss/td`."""


Callback = Callable[[Progress], object]


class Link:
    """Serves a callback and a bonus. It makes a bonus that is named when the command has found its settings."""

    def __init__(self, bonus: BonusFunction | str | None, trusted: bool, callback: Callback | None = None) -> None:
        if callback is not None and not callable(callback):
            raise TypeError(f"callback is {callback!r}, but it must be a function of the run's progress")
        self._callback = callback
        self.callback_error: Exception | None = None
        """What the callback raised. It is held here while the run is saved."""
        self._code, self._trusted = bonus if isinstance(bonus, str) else None, trusted
        self._bonus = None if bonus is None or isinstance(bonus, str) else ServedBonus(bonus, trusted)
        self.folder: str | None = None
        """The run's, once training has begun."""

    def serve(self, connection: socket.socket) -> None:
        """Answers until the command has ended. Its status then says how."""

        def send(answer: bytes) -> None:
            with contextlib.suppress(ConnectionError):
                connection.sendall(len(answer).to_bytes(LENGTH_BYTES, "little") + answer, socket.MSG_NOSIGNAL)

        def ask_for_features() -> NDArray[np.uint8]:
            send(b"")
            if (request := _receive(requests)) is None:
                raise RuntimeError("training ended while the bonus waited for step.features")
            return request[1]

        with connection.makefile("rb") as requests:
            while request := _receive(requests):
                kind, message = request
                answer = b""
                if kind == BUILD and self._code is not None:
                    self._bonus = ServedBonus(make(self._code, **json.loads(message.tobytes())), self._trusted)
                elif kind == PROGRESS:
                    answer = b"" if self._goes_on(**json.loads(message.tobytes())) else b"stop"
                elif kind == ANNOUNCE or self._bonus is None:
                    self.folder = os.fsdecode(message.tobytes())
                elif kind == STEP:
                    answer = self._bonus.answer(read_step(message, ask_for_features))
                elif kind == SAVE:
                    answer = self._bonus.save()
                elif kind == RESTORE:
                    self._bonus.restore(message.tobytes())
                send(answer)

    def _goes_on(self, frames: int, score: float | None, metrics: list[tuple[str, float | None]]) -> bool:
        progress = Progress(frames, score, {tag: math.nan if value is None else value for tag, value in metrics})
        try:
            returned = None if self._callback is None else self._callback(progress)
            return returned is None or bool(returned)
        except Exception as error:  # noqa: BLE001
            self.callback_error = error
            return False


def _receive(requests: io.BufferedReader) -> tuple[int, NDArray[np.uint8]] | None:
    with contextlib.suppress(ConnectionError):
        header = requests.read(1 + LENGTH_BYTES)
        message = np.empty(int.from_bytes(header[1:], "little"), np.uint8)
        if len(header) > LENGTH_BYTES and requests.readinto(message.data) == len(message):
            return header[0], message
    return None
