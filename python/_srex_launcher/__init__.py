"""Finds libtorch, the ROMs and the trained agents, and becomes the srex binary.

This is outside the package `srex`, so that the command starts without importing NumPy and Gymnasium.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from _srex_launcher.usage import stored_answer

PROGRAMS = Path(__file__).parent.parent / "srex"
AGENTS = PROGRAMS / "agents"
# The commands of `srex-lite`, which needs no libtorch, and those that only `srex` has.
LITE = ("search", "report", "games", "tabular")
TRAINER = ("train", "eval", "inspect", "sweep", "bench", "doctor", "setup", "config", "options", "completions")


def rom_folder() -> str | None:
    """That of ale-py, wherever this Python would import it from."""
    spec = find_spec("ale_py")
    return os.path.join(os.path.dirname(spec.origin), "roms") if spec and spec.origin else None


def library_path(arguments: list[str], is_needed: bool) -> str | None:
    """The loader's path for a command, with libtorch first. Unless that is needed, it is not fetched."""
    from _srex_launcher.cache import Cache, SetupError
    from _srex_launcher.libtorch import libtorch, prepended

    cache = Cache(Path(__file__).parent, fetches=is_needed)
    need = "cluster" if arguments[:1] == ["setup"] or "--slurm" in arguments else "build"
    try:
        if not (PROGRAMS / "srex").exists():
            raise SetupError("this srex was built without the trainer\nInstall it again, without SREX_TORCH=none.")
        return prepended(libtorch(cache, need, PROGRAMS / "srex") / "lib", "LD_LIBRARY_PATH")
    except (SetupError, OSError) as error:
        if is_needed:
            sys.exit(f"error: {error}")
        return None
    except KeyboardInterrupt:
        sys.exit(130)


def main() -> None:
    arguments, variables = sys.argv[1:], {**os.environ, "SREX_PYTHON": sys.executable, "SREX_AGENTS": str(AGENTS)}
    if (roms := rom_folder()) and not variables.get("SREX_ROMS"):
        variables["SREX_ROMS"] = roms
    command, answer = next(iter(arguments), ""), stored_answer(arguments)
    libraries = None if command in LITE else library_path(arguments, command in TRAINER and not answer)
    if answer and not libraries:
        print(answer.text, end="", file=sys.stderr if answer.is_mistake else sys.stdout)
        sys.exit(2 if answer.is_mistake else 0)
    if libraries:
        variables["LD_LIBRARY_PATH"] = libraries
    os.execve(PROGRAMS / ("srex" if libraries else "srex-lite"), ["srex", *arguments], variables)
