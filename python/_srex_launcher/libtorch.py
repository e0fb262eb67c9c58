"""Finding the libtorch that srex trains with: this Python's own if that is the right one, or else one in the cache."""

import contextlib
import importlib.util
import os
import re
import shlex
import sys
from pathlib import Path

from _srex_launcher.cache import Cache, SetupError, interpreter, notify, python_tag, site_packages
from _srex_launcher.machine import BUILDS, Driver

TORCH_VERSION = "2.11.0"
# The build of torch that pip's usual index has, and so the one that is pinned.
PINNED_BUILD = "cu130"
# The part of it that the CPU needs. Its libtorch_cpu links CUDA's runtime and profiler, which are small.
CPU_PACKAGES = ("torch", "nvidia-cuda-runtime", "nvidia-cuda-cupti")


def torch_version(folder: Path) -> str | None:
    """The version that a torch folder's headers state."""
    for header in ("torch/headeronly/version.h", "torch/csrc/api/include/torch/version.h"):
        with contextlib.suppress(OSError):
            text = (folder / "include" / header).read_text()
            if parts := re.findall(r"#define TORCH_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", text):
                return ".".join(parts)
    return None


def installed_torch() -> Path | None:
    """This Python's own torch, if srex can be built against it."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return None
    folder = Path(spec.origin).parent
    return folder if torch_version(folder) == TORCH_VERSION else None


def cuda_version(torch: Path) -> tuple[int, int] | None:
    """The version of CUDA that a torch package was built for, unless it is for the CPU only."""
    stated = re.search(r"(?m)^cuda\b.*= *['\"](\d+)\.(\d+)", (torch / "version.py").read_text())
    return (int(stated[1]), int(stated[2])) if stated else None


def torch_environment(cache: Cache, build: str) -> Path:
    """Where a build of torch is kept in the cache."""
    suffix = "" if build == PINNED_BUILD else f"+{build}"
    return cache.root / f"torch-{TORCH_VERSION}{suffix}-{python_tag()}"


def unpinned_torches(cache: Cache) -> list[Path]:
    """The builds that the user has put in the cache with `installation_command`. pip writes a RECORD file last."""
    record = f"lib/python*/site-packages/torch-{TORCH_VERSION}*.dist-info/RECORD"
    environments = [torch_environment(cache, build) for build in BUILDS if build != PINNED_BUILD]
    return [site_packages(environment) / "torch" for environment in environments if any(environment.glob(record))]


def installation_command(cache: Cache, build: str) -> str:
    """Only PyTorch's own index has these builds. They are not pinned, so the user fetches them knowingly."""
    folder = torch_environment(cache, build)
    create = [sys.executable, "-m", "venv", str(folder)]
    install = [str(interpreter(folder)), "-m", "pip", "install", f"torch=={TORCH_VERSION}+{build}"]
    return f"    {shlex.join(create)} && {shlex.join(install)} --index-url https://download.pytorch.org/whl/{build}"


def libtorch(cache: Cache, need: str) -> Path:
    """The `torch` package folder that suits this machine, or SREX_TORCH. It is fetched if there is none yet.

    `need` is one of those that scripts/lib/setup.sh lists.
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

    pinned, own = torch_environment(cache, PINNED_BUILD), installed_torch()
    found = unpinned_torches(cache)
    # A copy in the cache comes first, so that entering another virtual environment does not cause a rebuild.
    if own and not (any(pinned.glob("complete-*")) and suits(BUILDS[PINNED_BUILD])):
        found.append(own)
    for torch in found:
        if suits(cuda_version(torch)):
            return torch

    if build and build != PINNED_BUILD:
        advice = f"Install it with this command, and try again:\n{installation_command(cache, build)}"
        if not driver:
            raise SetupError(f"SREX_TORCH asks for torch's {build} build, which is not installed\n{advice}")
        notify(f"warning: this machine has {driver}, so its GPU needs torch's {build} build. {advice}")
        notify("until then, srex runs only with --device cpu")
        if own and not any(pinned.glob("complete-*")):
            return own
    # The tests import torch, which loads all of CUDA's libraries. A wheel is linked to none of them.
    whole = {"test": True, "package": False, "cluster": asked != "cpu"}.get(need, build == PINNED_BUILD)
    environment = cache.environment("torch", Path(sys.executable), pinned.name, only=() if whole else CPU_PACKAGES)
    return site_packages(environment) / "torch"
