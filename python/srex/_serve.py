"""`python -m srex._serve MODULE:CLASS [FOLDER]` serves a bonus to the `srex train --bonus` that started it."""

import signal
import socket
import sys

from srex._link import STOP_SIGNALS, Link

if __name__ == "__main__":
    # Ctrl-C and a scheduler's signals reach this process too, and the command needs the bonus in order to save.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.path[:0] = sys.argv[2:]
    Link(sys.argv[1], trusted=False).serve(socket.socket(fileno=sys.stdin.fileno()))
