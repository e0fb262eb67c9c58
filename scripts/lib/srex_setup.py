"""Fetches what building, testing and packaging srex need into one cache folder.

`srex_setup.py NEED` prints the shell commands that set the environment for that need, and nothing else, on
standard output. Everything comes through pip, so its index, proxy and certificate settings apply.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "python"))

from _srex_launcher.cache import Cache, SetupError, interpreter, notify, python_tag, site_packages
from _srex_launcher.libtorch import TORCH_VERSION, libtorch, prepended, torch_version

ALE_FOLDER = "ale_py-0.12.1"
LEAST_GCC = 11
PINS = ROOT / "scripts" / "pins"


def named_torch(named: str) -> Path:
    found = torch_version(Path(named))
    if found != TORCH_VERSION:
        raise SetupError(
            f"LIBTORCH names {named}, which holds {f'torch {found}' if found else 'no torch'}, "
            f"but srex needs torch {TORCH_VERSION}\n"
            "Unset LIBTORCH to have it fetched, or point it at the `torch` package folder of that version."
        )
    return Path(named).absolute()


def torch_for(cache: Cache, need: str) -> Path:
    named = os.environ.get("LIBTORCH")
    return named_torch(named) if named else libtorch(cache, need)


def unpack(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as opened:
        # Python 3.12 and 3.13 warn unless a filter is set, and the first releases of 3.10 and 3.11 have none.
        opened.extraction_filter = getattr(tarfile, "data_filter", None)
        opened.extractall(folder)


def ale_source(cache: Cache) -> Path:
    """The emulator's unpacked source archive. pip reads its metadata with the backend among the build's tools."""
    folder = cache.root / ALE_FOLDER
    if not folder.exists():
        tools = cache.environment("build", Path(sys.executable))
        with cache.locked():
            if not folder.exists():
                notify(f"fetching the emulator and its ROMs into {folder}")
                download = ["download", "--no-binary", "ale-py", "--no-build-isolation"]
                cache.pip(interpreter(tools), "ale", [*download, "--dest", cache.scratch])
                unpack(cache.scratch / f"{ALE_FOLDER}.tar.gz", cache.scratch)
                (cache.scratch / ALE_FOLDER).rename(folder)
    return folder


def output_of(command: Sequence[str], fix: str) -> str:
    if not shutil.which(command[0]):
        raise SetupError(f"{command[0]} is not on the PATH\nInstall {fix}.")
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SetupError(f"`{shlex.join(command)}` failed: {done.stderr.strip()}\nInstall {fix}.")
    return done.stdout


def check_compilers() -> None:
    """Refuses a Rust or a GCC that is too old, which would otherwise fail minutes into the build."""
    needed = re.findall(r'(?m)^rust-version = "1\.(\d+)"', (ROOT / "Cargo.toml").read_text())[0]
    rust = re.search(r"cargo 1\.(\d+)", output_of(["cargo", "--version"], "Rust, with rustup"))
    if rust and int(rust[1]) < int(needed):
        raise SetupError(f"srex needs Rust 1.{needed} or later, but this is 1.{rust[1]}\nRun `rustup update`.")
    compiler = (os.environ.get("CXX") or "c++").split()
    macros = output_of([*compiler, "-dM", "-E", "-x", "c++", os.devnull], "a C++ compiler, such as g++")
    gcc = re.search(r"__GNUC__ (\d+)", macros)
    # Clang poses as GCC 4.
    if gcc and "__clang__" not in macros and int(gcc[1]) < LEAST_GCC:
        raise SetupError(
            f"srex needs GCC {LEAST_GCC} or later, but {shlex.join(compiler)} is GCC {gcc[1]}\n"
            f"Install a later one, or load its module, and name it in CXX, as in CXX=g++-{LEAST_GCC}."
        )


def build_variables(cache: Cache, need: str) -> dict[str, str]:
    """The environment variables that `cargo build` needs."""
    check_compilers()
    found = {"SREX_CACHE": str(cache.root)}
    if need != "lite":
        torch = torch_for(cache, need)
        # The loader searches this path before the binary's own, and a container may have another libtorch on it.
        found |= {"LIBTORCH": str(torch), "LD_LIBRARY_PATH": prepended(torch / "lib", "LD_LIBRARY_PATH")}
    tools = cache.find("build", "build-py3*") or cache.environment("build", Path(sys.executable))
    libclang = site_packages(tools) / "clang" / "native"
    return found | {"LIBCLANG_PATH": str(libclang), "SREX_ALE_SOURCE": str(ale_source(cache))}


def python_for(torch: Path) -> Path:
    """A Python of the version that this torch was built for, which LIBTORCH can make another than the running one."""
    module = re.match(r"_C\.cpython-3(\d+t?)-", next(torch.glob("_C.*.so"), torch).name)
    if module is None:
        raise SetupError(f"the tests import torch, but {torch} is not a Python package\nUnset LIBTORCH.")
    if f"py3{module[1]}" == python_tag():
        return Path(sys.executable)
    name = f"python3.{module[1]}"
    found = shutil.which(name, path=os.path.normpath(torch / "../../../../bin")) or shutil.which(name)
    if found is None:
        raise SetupError(f"the tests import {torch}, which needs {name}\nPut {name} on the PATH, or unset LIBTORCH.")
    return Path(found)


def test_python(cache: Cache, torch: Path) -> Path:
    """The Python of the tests, which imports this torch and the libraries that they compare with."""
    name = f"test-{hashlib.sha256(os.fsencode(torch)).hexdigest()[:8]}"
    tests = cache.environment("test", python_for(torch), name)
    link = site_packages(tests) / "torch.pth"
    if not link.exists():
        with cache.locked():
            (cache.scratch / link.name).write_bytes(os.fsencode(torch.parent))
            (cache.scratch / link.name).rename(link)
    return interpreter(tests)


def variables(need: str) -> dict[str, str]:
    """Fetches what `need` lacks, and gives its environment variables. `set_up` in setup.sh lists the needs."""
    cache = Cache(PINS)
    found = {} if need == "lint" else build_variables(cache, need)
    if need == "test":
        found["SREX_PYTHON"] = str(test_python(cache, Path(found["LIBTORCH"])))
    elif need in ("package", "lite", "lint"):
        tools = "lint" if need == "lint" else "package"
        found["SREX_TOOLS"] = str(cache.environment(tools, Path(sys.executable)) / "bin")
    return found


def main() -> None:
    try:
        for name, value in variables(sys.argv[1]).items():
            print(f"export {name}={shlex.quote(value)}")
    except (SetupError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
