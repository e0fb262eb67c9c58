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
HELP = ("help", "--help", "-h")


def rom_folder() -> str | None:
    """That of ale-py, wherever this Python would import it from."""
    spec = find_spec("ale_py")
    return os.path.join(os.path.dirname(spec.origin), "roms") if spec and spec.origin else None


def stored_answer(arguments: list[str]) -> Path | None:
    """What `srex` prints for a command's help or for a shell's completions, as the wheel has it ready."""
    words = [word for word in arguments if word not in HELP]
    name = "-".join(words) if words == arguments else next(iter(words), "")
    answers = Path(__file__).with_name("answers").glob("*")
    return next((file for file in answers if file.name == name and (words != arguments or "-" in name)), None)


def libtorch_folder(arguments: list[str], is_needed: bool) -> Path | None:
    """The libraries for a command. Unless they are needed, they are not fetched."""
    from _srex_launcher.cache import Cache, SetupError
    from _srex_launcher.libtorch import libtorch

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
    command, answer = next(iter(arguments), ""), stored_answer(arguments)
    libraries = None if command in LITE else libtorch_folder(arguments, command in TRAINER and not answer)
    if answer and not libraries:
        print(answer.read_text(encoding="utf-8"), end="")
        return
    if libraries:
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [str(libraries), variables.get("LD_LIBRARY_PATH")]))
    os.execve(PROGRAMS / ("srex" if libraries else "srex-lite"), ["srex", *arguments], variables)
