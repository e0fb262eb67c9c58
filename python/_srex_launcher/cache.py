"""The cache folder, into which pip fetches lists of pinned packages."""

import configparser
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

from _srex_launcher.pip_settings import pip_variables

# How the system says that a disk or a quota is full.
FULL = re.compile(r"No space left on device|Disk quota exceeded")


class SetupError(Exception):
    """A failure that the user can mend. Its text gives the cause, then the fix."""


class Cache:
    """The folder of everything fetched. Many jobs may share it, so an entry is mended in place and never cleared."""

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
        try:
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
        except OSError as error:
            raise self.failure(str(error), f"{error}\nSREX_CACHE can name another folder than {self.root}.") from error
        except configparser.Error as error:
            raise SetupError(f"pip's settings cannot be read: {error}\nCorrect that file.") from error

    def failure(self, said: str, otherwise: str) -> SetupError:
        """The error for something that failed with the words `said`."""
        full = f"the disk is full, or your quota is, at {self.root}\nFree up to 7 GB, or name another folder in SREX_CACHE."
        return SetupError(full if FULL.search(said) else otherwise)

    def run(self, python: Path, arguments: Sequence[str | Path], failure: str, is_quiet: bool = False) -> None:
        """Runs Python under the lock. The child shares the lock, which so outlives this process if it is killed."""
        said = ""
        with subprocess.Popen(
            [python, "-I", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if is_quiet else sys.stderr,
            stderr=subprocess.PIPE,
            errors="replace",
            env=pip_variables() | {"TMPDIR": str(self.scratch)},
            pass_fds=[self.lock_descriptor],
        ) as child:
            for line in child.stderr or ():
                print(line, end="", file=sys.stderr)
                said += line
        if child.returncode != 0:
            raise self.failure(said, failure)

    def entries(self, pins: str, only: Sequence[str]) -> list[str]:
        """The requirements in a list of pins, or those of the packages in `only`."""
        entries = re.split(r"(?m)^(?=\w)", (self.pins / f"{pins}.txt").read_text())
        return [entry for entry in entries if not only or entry.partition("==")[0] in only]

    def pip(self, python: Path, pins: str, arguments: Sequence[str | Path], only: Sequence[str] = ()) -> None:
        """Runs pip on exactly the files that a list of pins names, or on those of the packages in `only`."""
        chosen = self.scratch / f"{pins}.txt"
        chosen.write_text("".join(self.entries(pins, only)))
        exact = ["--no-deps", "--require-hashes", "--requirement", str(chosen)]
        self.run(
            python,
            ["-m", "pip", "--disable-pip-version-check", "--no-cache-dir", *arguments, *exact],
            f"pip could not fetch the {pins} packages\n"
            "Check the network and pip's index (`pip config list`). "
            "For a machine with no network, first run `srex setup` on one that has a network and shares this cache.",
        )

    def markers(self, pins: str, folder: Path) -> tuple[Path, Path]:
        """The files that say that pip has installed all of a list, and a part of it."""
        whole = f"complete-{hashlib.sha256((self.pins / f'{pins}.txt').read_bytes()).hexdigest()[:16]}"
        return folder / whole, folder / f"{whole}-part"

    def holds(self, pins: str, folder: Path, only: Sequence[str] = ()) -> bool:
        """Whether pip has finished with these packages in an entry, and their files are still there."""
        whole, part = self.markers(pins, folder)
        # A package that only some versions of Python need is left to the marker.
        needed = re.findall(r"(?m)^(\S+)==\S+ (?:; sys_platform == 'linux' )?[\\-]", "".join(self.entries(pins, only)))
        is_marked = whole.exists() or (bool(only) and part.exists())
        return is_marked and all(is_installed(folder, package) for package in needed)

    def find(self, pins: str, pattern: str, only: Sequence[str] = ()) -> Path | None:
        """An entry whose name matches and that holds these packages, whether or not its Python still exists."""
        folders = sorted(self.root.glob(pattern), key=lambda folder: (not folder.name.endswith(python_tag()), folder))
        return next((folder for folder in folders if self.holds(pins, folder, only)), None)

    def environment(self, pins: str, python: Path, name: str | None = None, only: Sequence[str] = ()) -> Path:
        """A virtual environment of `python` that holds a list of pins, or at least the packages in `only`."""
        folder = self.root / (name or f"{pins}-{python_tag()}")
        if not (self.holds(pins, folder, only) and has_pip(folder)):
            with self.locked():
                if not has_pip(folder):
                    self.make_interpreter(folder, python)
                if not self.holds(pins, folder, only):
                    self.install(pins, folder, only)
        return folder

    def make_interpreter(self, folder: Path, python: Path) -> None:
        """Makes a virtual environment, or gives one whose Python has gone another. Its packages stay."""
        for link in folder.glob("bin/python*"):
            link.unlink()
        failure = f"{python} could not make a virtual environment\nOn Debian and Ubuntu, install python3-venv."
        # venv can install pip too, but then hides why that failed.
        self.run(python, ["-m", "venv", "--without-pip", folder], failure)
        if not has_pip(folder):
            forget_damaged(folder)
            self.run(interpreter(folder), ["-m", "ensurepip", "--upgrade"], failure, is_quiet=True)

    def install(self, pins: str, folder: Path, only: Sequence[str]) -> None:
        """pip replaces a package only once it has downloaded them all, so a failure leaves the entry usable."""
        notify(f"fetching {', '.join(only) or f'the {pins} packages'} into {folder}")
        forget_damaged(folder)
        self.pip(interpreter(folder), pins, ["install", "--no-compile", "--only-binary", ":all:"], only)
        whole, part = self.markers(pins, folder)
        for other in set(folder.glob("complete-*")) - {whole, part}:
            other.unlink()
        (part if only else whole).touch()


def is_intact(dist_info: Path) -> bool:
    """Whether a package has the RECORD that pip writes last, and the shared libraries that it lists."""
    if not (dist_info / "RECORD").exists():
        return False
    paths = (line.partition(",")[0] for line in (dist_info / "RECORD").read_text("utf-8").splitlines() if ".so" in line)
    return all((dist_info.parent / path).exists() for path in paths if re.search(r"\.so[.\d]*$", path))


def dist_infos(environment: Path) -> list[Path]:
    return list(environment.glob("lib/python*/site-packages/*.dist-info"))


def is_installed(environment: Path, package: str) -> bool:
    start = re.sub(r"[-.]", "_", package) + "-"
    return any(info.name.lower().startswith(start) and is_intact(info) for info in dist_infos(environment))


def forget_damaged(environment: Path) -> None:
    """Makes pip install again the packages that have lost files, or that it was killed in the middle of."""
    for info in dist_infos(environment):
        if not is_intact(info):
            shutil.rmtree(info)


def has_pip(environment: Path) -> bool:
    """Whether the environment's Python still exists, and is of the version that finds its packages."""
    python = interpreter(environment)
    probe = [str(python), "-I", "-c", "import pip"]
    is_there = python.exists() and is_installed(environment, "pip")
    return is_there and subprocess.run(probe, capture_output=True, check=False).returncode == 0


def notify(message: str) -> None:
    print(f"srex: {message}", file=sys.stderr, flush=True)


def python_tag() -> str:
    return f"py{sys.version_info.major}{sys.version_info.minor}{sys.abiflags}"


def interpreter(environment: Path) -> Path:
    return environment / "bin" / "python"


def site_packages(environment: Path) -> Path:
    return next(environment.glob("lib/python*/site-packages"))
