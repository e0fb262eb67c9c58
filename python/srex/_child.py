"""Runs `srex train` as a child process, and passes on its notices and the signals that stop it."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import FrameType

from srex._link import STOP_SIGNALS, Link


@dataclass
class Outcome:
    status: int = 0
    # The command's error, or else its last line.
    message: str = ""
    # The last lines that a quiet run kept back. They may be all that explains a crash.
    unshown: deque[str] = field(default_factory=lambda: deque(maxlen=20))


def run_command(arguments: list[str], link: Link, quiet: bool) -> Outcome:
    """The command has ended by the time this returns or raises."""
    # The launcher looks for torch and the ROMs where this process would. It may start CUDA, so it does not run here.
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    outcome, variables = Outcome(), {**os.environ, "SREX_PYTHON_CALLER": "1", "PYTHONPATH": path}
    ours, theirs = socket.socketpair()
    ours.setblocking(True)
    theirs.setblocking(True)
    with ours:
        with theirs:
            child = subprocess.Popen(
                [sys.executable, "-m", "_srex_launcher", *arguments],
                env=variables,
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        relay = threading.Thread(target=_relay, args=(child.stdout, outcome, quiet), daemon=True)
        with child, _signals_forwarded_to(child):
            try:
                relay.start()
                link.serve(ours)
            except BaseException:
                ours.shutdown(socket.SHUT_RDWR)
                child.terminate()
                raise
            finally:
                outcome.status = child.wait()
                relay.join()
    return outcome


def _relay(lines: Iterable[str], outcome: Outcome, quiet: bool) -> None:
    """Passes the command's notices to `sys.stderr`, which a notebook shows too, and keeps back its error."""
    for line in lines:
        if line.startswith("error: "):
            outcome.message = line.removeprefix("error: ") + "".join(lines)
            return
        outcome.message = line
        if quiet and not line.startswith("warning: "):
            outcome.unshown.append(line)
            continue
        # The command would stall if its output were no longer read.
        with contextlib.suppress(OSError, ValueError):
            print(line, end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def _signals_forwarded_to(child: "subprocess.Popen[str]") -> Iterator[None]:
    """Holds a signal back from this process until the command has saved, for which it may need the bonus.

    A second Ctrl-C is not held back, since the bonus may hang.
    """
    received: list[int] = []
    process = os.getpid()
    # Only the main thread can have handlers.
    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    handlers = {
        int(one): handler for one in numbers if (handler := signal.getsignal(one)) not in (None, signal.SIG_IGN)
    }

    def forward(number: int, _: FrameType | None) -> None:
        # A process that the bonus has forked has this handler too.
        if os.getpid() != process or (number == signal.SIGINT and number in received):
            signal.signal(number, handlers[number])
            signal.raise_signal(number)
        else:
            received.append(number)
            child.send_signal(number)

    for number in handlers:
        signal.signal(number, forward)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for number in dict.fromkeys(received):
        signal.raise_signal(number)
