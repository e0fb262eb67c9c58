"""Finds torch and the ROMs wherever this Python would import them from, and becomes the srex binary.

An rpath alone cannot do this: with `--user` or `--system-site-packages`, they lie in another folder than srex.
This file is outside the package so that the command starts without importing NumPy and Gymnasium.
"""

import os
import sys
from importlib.util import find_spec

TORCH_VERSION = "2.11.0"
BINARY = os.path.join(os.path.dirname(__file__), "srex", "srex")


def package_folder(name: str) -> str | None:
    """Where a package is, without importing it."""
    spec = find_spec(name)
    return os.path.dirname(spec.origin) if spec and spec.origin else None


def torch_version(folder: str) -> str:
    """The version, such as `2.11.0+cu130`, that a torch package states."""
    with open(os.path.join(folder, "version.py"), encoding="utf-8") as file:
        line = next(line for line in file if line.startswith("__version__"))
    return line.partition("=")[2].strip().strip("'\"")


def rom_folder() -> str | None:
    ale = package_folder("ale_py")
    return ale and os.path.join(ale, "roms")


def environment() -> dict[str, str]:
    """The environment variables for the binary."""
    torch = package_folder("torch")
    # The loader would stop at another version with a missing symbol, before the binary could explain.
    if torch is None or not torch_version(torch).startswith(TORCH_VERSION):
        found = f"{torch} is version {torch_version(torch)}" if torch else f"{sys.executable} finds none"
        raise ImportError(f"srex needs torch {TORCH_VERSION}, but {found}\nRun `pip install torch=={TORCH_VERSION}`.")
    libraries = [os.path.join(torch, "lib"), os.environ.get("LD_LIBRARY_PATH")]
    variables = {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries))}
    if (roms := rom_folder()) and not variables.get("SREX_ROMS"):
        variables["SREX_ROMS"] = roms
    return variables


def main() -> None:
    try:
        os.execve(BINARY, ["srex", *sys.argv[1:]], environment())
    except ImportError as error:
        sys.exit(f"error: {error}")
