"""The cache folder, into which pip fetches lists of pinned packages. Its index, proxy and certificate settings apply."""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path


class SetupError(Exception):
    """A failure that the user can mend. Its text gives the cause, then the fix."""


class Cache:
    """The folder of everything fetched. An entry in it is either complete or made again."""

    def __init__(self, pins: Path, fetches: bool = True) -> None:
        """`pins` is the folder of the lists. Unless it `fetches`, an entry that is missing is an error."""
        self.pins, self.fetches = pins, fetches
        home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
        self.root = Path(os.environ.get("SREX_CACHE") or home / "srex").absolute()
        self.scratch = self.root / "unfinished"
        self.lock_descriptor = -1

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other set-ups out, and gives an empty scratch folder."""
        if not self.fetches:
            raise SetupError(f"{self.root} lacks what is needed")
        self.root.mkdir(parents=True, exist_ok=True)
        with open(self.root / "setup.lock", "a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                notify(f"waiting for another set-up in {self.root}")
                fcntl.flock(lock, fcntl.LOCK_EX)
            self.lock_descriptor = lock.fileno()
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()
            try:
                yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)

    def run(self, python: Path, arguments: Sequence[str | Path], failure: str) -> None:
        """Runs Python under the lock. The child shares the lock, which so outlives this process if it is killed."""
        status = subprocess.call(
            [python, "-I", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            env={**os.environ, "TMPDIR": str(self.scratch), "PIP_USER": "0"},
            pass_fds=[self.lock_descriptor],
        )
        if status != 0:
            raise SetupError(failure)

    def pip(self, python: Path, pins: str, arguments: Sequence[str | Path], only: Sequence[str] = ()) -> None:
        """Runs pip on exactly the files that a list of pins names, or on those of the packages in `only`."""
        entries = re.split(r"(?m)^(?=\w)", (self.pins / f"{pins}.txt").read_text())
        chosen = self.scratch / f"{pins}.txt"
        chosen.write_text("".join(entry for entry in entries if not only or entry.partition("==")[0] in only))
        exact = ["--no-deps", "--require-hashes", "--requirement", str(chosen)]
        self.run(
            python,
            ["-m", "pip", "--disable-pip-version-check", "--no-cache-dir", *arguments, *exact],
            f"pip could not fetch the {pins} packages\n"
            f"Check the network, pip's index (`pip config list`) and the free space in {self.root}. "
            "For a machine with no network, first run `srex setup` on one that has a network and shares that folder.",
        )

    def environment(self, pins: str, python: Path, name: str | None = None, only: Sequence[str] = ()) -> Path:
        """A virtual environment of `python` that holds a list of pins, or at least the packages in `only`."""
        folder = self.root / (name or f"{pins}-{python_tag()}")
        digest = hashlib.sha256((self.pins / f"{pins}.txt").read_bytes()).hexdigest()
        whole, part = (folder / f"complete-{digest[:16]}{ending}" for ending in ("", "-part"))
        enough = [whole, part] if only else [whole]

        def holds(markers: Sequence[Path]) -> bool:
            return any(marker.exists() for marker in markers) and interpreter(folder).exists()

        if not holds(enough):
            with self.locked():
                if not holds(enough):
                    notify(f"fetching {', '.join(only) or f'the {pins} packages'} into {folder}")
                    # A part keeps its marker, so that it stays usable if the rest cannot be fetched.
                    if not holds([part]):
                        self.create(folder, python)
                    self.pip(interpreter(folder), pins, ["install", "--no-compile", "--only-binary", ":all:"], only)
                    (part if only else whole).touch()
        return folder

    def create(self, folder: Path, python: Path) -> None:
        """Readies a virtual environment for pip. One that is complete for other pins is kept, to be updated."""
        markers = list(folder.glob("complete-*"))
        for marker in markers:
            marker.unlink()
        if not (markers and interpreter(folder).exists()):
            failure = f"{python} could not make a virtual environment\nOn Debian and Ubuntu, install python3-venv."
            self.run(python, ["-m", "venv", "--clear", folder], failure)


def notify(message: str) -> None:
    print(f"srex: {message}", file=sys.stderr, flush=True)


def python_tag() -> str:
    return f"py{sys.version_info.major}{sys.version_info.minor}{sys.abiflags}"


def interpreter(environment: Path) -> Path:
    return environment / "bin" / "python"


def site_packages(environment: Path) -> Path:
    return next(environment.glob("lib/python*/site-packages"))
