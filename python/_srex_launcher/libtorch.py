"""Finding the libtorch that srex trains with: this Python's own if that is the right one, or else one in the cache."""

import contextlib
import importlib.util
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from _srex_launcher.cache import Cache, SetupError, interpreter, is_installed, notify, python_tag, site_packages
from _srex_launcher.machine import BUILDS, Driver

TORCH_VERSION = "2.11.0"
# The build of torch that pip's usual index has, and so the one that is pinned.
PINNED_BUILD = "cu130"
# The part of it that the CPU needs. Its libtorch_cpu links CUDA's runtime and profiler, which are small.
CPU_PACKAGES = ("torch", "nvidia-cuda-runtime", "nvidia-cuda-cupti")


def torch_version(folder: Path) -> str | None:
    """The version of a torch folder, without its build. Only a Python package tells a pre-release such as 2.11.0a0."""
    with contextlib.suppress(OSError):
        if stated := re.search(r"(?m)^__version__ = ['\"]([^+'\"]+)", (folder / "version.py").read_text()):
            return stated[1]
    for header in ("torch/headeronly/version.h", "torch/csrc/api/include/torch/version.h"):
        with contextlib.suppress(OSError):
            text = (folder / "include" / header).read_text()
            if parts := re.findall(r"#define TORCH_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", text):
                return ".".join(parts)
    return None


def own_torch() -> Path | None:
    """This Python's own torch, if it is the release that srex is built against."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return None
    folder = Path(spec.origin).parent
    return folder if torch_version(folder) == TORCH_VERSION else None


def loads(torch: Path, program: Path | None) -> bool:
    """Whether the loader finds every library and symbol that `program`, or else libtorch, needs with this torch."""
    libraries = {"LD_LIBRARY_PATH": prepended(torch / "lib", "LD_LIBRARY_PATH"), "LC_ALL": "C"}
    ldd = ["ldd", "-r", str(program or torch / "lib/libtorch_cpu.so")]
    done = subprocess.run(ldd, env=os.environ | libraries, capture_output=True, check=False)
    return done.returncode == 0 and not re.search(rb"not found|undefined symbol", done.stdout + done.stderr)


def prepended(folder: Path, variable: str) -> str:
    return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


def cuda_version(torch: Path) -> tuple[int, int] | None:
    """The version of CUDA that a torch package was built for, unless it is for the CPU only."""
    stated = re.search(r"(?m)^cuda\b.*= *['\"](\d+)\.(\d+)", (torch / "version.py").read_text())
    return (int(stated[1]), int(stated[2])) if stated else None


def entry_name(build: str) -> str:
    """The name of a build of torch in the cache, before the tag of the Python that fetched it."""
    return f"torch-{TORCH_VERSION}" + ("" if build == PINNED_BUILD else f"+{build}")


def unpinned_torches(cache: Cache, tag: str) -> list[Path]:
    """The builds that the user has put in the cache with `installation_command`, by a Python whose tag matches."""
    patterns = [f"{entry_name(build)}-{tag}" for build in BUILDS if build != PINNED_BUILD]
    entries = [entry for pattern in patterns for entry in sorted(cache.root.glob(pattern))]
    return [site_packages(entry) / "torch" for entry in entries if is_installed(entry, "torch")]


def installation_command(cache: Cache, build: str) -> str:
    """Only PyTorch's own index has these builds. They are not pinned, so the user fetches them knowingly."""
    folder = cache.root / f"{entry_name(build)}-{python_tag()}"
    create = [sys.executable, "-m", "venv", str(folder)]
    pip = [sys.executable, str(Path(__file__).with_name("pip_settings.py")), str(interpreter(folder)), "-m", "pip"]
    install = [*pip, "install", f"torch=={TORCH_VERSION}+{build}"]
    return f"    {shlex.join(create)} && {shlex.join(install)} --index-url https://download.pytorch.org/whl/{build}"


def libtorch(cache: Cache, need: str, program: Path | None = None) -> Path:
    """The `torch` package folder that suits this machine, or SREX_TORCH. It is fetched if there is none yet.

    `need` is one of those that scripts/lib/setup.sh lists. `program` is the binary that will load it, if that is built.
    """
    asked = os.environ.get("SREX_TORCH")
    if asked and asked not in ("cpu", *BUILDS):
        raise SetupError(f"SREX_TORCH is {asked}\nSet it to cpu, {', '.join(BUILDS)} or nothing.")
    driver = None if asked else Driver.find()
    build = driver.best_build() if driver else asked if asked in BUILDS else None

    def suits(cuda: tuple[int, int] | None) -> bool:
        if build is None:
            # A cluster's nodes may have GPUs where the machine that submits to them has none.
            return cuda is not None or need != "cluster" or asked == "cpu"
        return driver.fit(cuda) >= driver.fit(BUILDS[build]) if driver else cuda == BUILDS[build]

    # The tests import torch, which loads all of CUDA's libraries. A wheel is linked to none of them.
    whole = {"test": True, "package": False, "cluster": asked != "cpu"}.get(need, build == PINNED_BUILD)
    name, only = entry_name(PINNED_BUILD), () if whole else CPU_PACKAGES
    # libtorch needs no interpreter, so whichever Python fetched it will do, unless the tests are to import it.
    tag = python_tag() if need == "test" else "py3*"
    cached, found = cache.find("torch", f"{name}-{tag}", only), unpinned_torches(cache, tag)
    # A copy in the cache comes first, so that entering another virtual environment does not cause a rebuild.
    own = None if cached and suits(BUILDS[PINNED_BUILD]) else own_torch()
    own = own if own and loads(own, program) else None
    for torch in [*found, *filter(None, [own])]:
        if suits(cuda_version(torch)):
            return torch

    if build and build != PINNED_BUILD:
        advice = f"Install it with this command, and try again:\n{installation_command(cache, build)}"
        if not driver:
            raise SetupError(f"SREX_TORCH asks for torch's {build} build, which is not installed\n{advice}")
        notify(f"warning: this machine has {driver}, so its GPU needs torch's {build} build. {advice}")
        notify("until then, srex runs only with --device cpu")
        if own and not cached:
            return own
    entry = cached or cache.environment("torch", Path(sys.executable), f"{name}-{python_tag()}", only)
    return site_packages(entry) / "torch"
