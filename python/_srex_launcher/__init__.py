"""Finds libtorch and the ROMs, and becomes the srex binary.

This is outside the package `srex`, so that the command starts without importing NumPy and Gymnasium.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

PROGRAMS = Path(__file__).parent.parent / "srex"
# The commands of `srex-lite`, which needs no libtorch, and those that only `srex` has.
LITE = ("search", "report", "games", "tabular")
TRAINER = ("train", "eval", "sweep", "bench", "doctor", "setup", "config", "options", "completions")


def rom_folder() -> str | None:
    """That of ale-py, wherever this Python would import it from."""
    spec = find_spec("ale_py")
    return os.path.join(os.path.dirname(spec.origin), "roms") if spec and spec.origin else None


def libtorch_folder(arguments: list[str]) -> Path | None:
    """The libraries for a command. Help and mistakes do without, unless they are there already."""
    from _srex_launcher.cache import Cache, SetupError
    from _srex_launcher.libtorch import libtorch

    is_needed = any(word in TRAINER for word in arguments[:1]) or arguments[:1] == ["help"] and len(arguments) > 1
    cache = Cache(Path(__file__).parent, fetches=is_needed)
    try:
        if not (PROGRAMS / "srex").exists():
            raise SetupError("this srex was built without the trainer\nInstall it again, without SREX_TORCH=none.")
        return libtorch(cache, "cluster" if arguments[:1] == ["setup"] or "--slurm" in arguments else "build") / "lib"
    except (SetupError, OSError) as error:
        fix = f"\nSREX_CACHE can name another folder than {cache.root}." if isinstance(error, OSError) else ""
        if is_needed:
            sys.exit(f"error: {error}{fix}")
        return None
    except KeyboardInterrupt:
        sys.exit(130)


def main() -> None:
    arguments, variables = sys.argv[1:], {**os.environ, "SREX_PYTHON": sys.executable}
    if (roms := rom_folder()) and not variables.get("SREX_ROMS"):
        variables["SREX_ROMS"] = roms
    libraries = None if any(word in LITE for word in arguments[:1]) else libtorch_folder(arguments)
    if libraries:
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [str(libraries), variables.get("LD_LIBRARY_PATH")]))
    os.execve(PROGRAMS / ("srex" if libraries else "srex-lite"), ["srex", *arguments], variables)
