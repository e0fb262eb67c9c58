"""The kit of scripts/gpu-check: one archive of everything that the GPU's machine cannot build or fetch."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from srex_setup import PINS, ROOT, unpack

# isort: split
from _srex_launcher.cache import Cache, SetupError, interpreter
from _srex_launcher.libtorch import prepended

MOST_BYTES = 40_000_000
# The crates that have tests named `gpu_…`, with the slowest last.
TESTED_CRATES = ("compute", "actor", "learner")
# ale-py, which also has the ROMs, and what it needs besides NumPy.
PEERS = ("ale-py", "gymnasium", "cloudpickle", "farama-notifications", "typing-extensions")
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")


def add_programs(folder: Path) -> None:
    build = ["cargo", "test", "--release", "--locked", "--workspace", "--no-run"]
    built = subprocess.run(
        [*build, "--message-format=json-render-diagnostics"], cwd=ROOT, check=True, stdout=subprocess.PIPE
    )
    for message in map(json.loads, built.stdout.splitlines()):
        if message.get("executable"):
            name, is_test = message["target"]["name"], message["profile"]["test"]
            if name in ([f"srex_{crate}" for crate in TESTED_CRATES] if is_test else ["srex"]):
                subprocess.run(["strip", "-o", folder / name, message["executable"]], check=True)


def add_peers(folder: Path) -> None:
    """ale-py's wheels differ only in an extension that is named for its Python, so one folder can serve them all."""
    cache = Cache(PINS)
    python = interpreter(cache.environment("build", Path(sys.executable)))
    with cache.locked():
        for version in PYTHONS:
            download = ["download", "--quiet", "--only-binary", ":all:", "--python-version", version]
            cache.pip(python, "bench", [*download, "--dest", cache.scratch], PEERS)
        for file in cache.scratch.glob("*.whl"):
            with zipfile.ZipFile(file) as wheel:
                wheel.extractall(folder)


def prepare(kit: Path, baseline: Path | None) -> None:
    kit.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        if baseline:
            Path(folder, "baseline").mkdir()
            for file in baseline.glob("*.py"):
                shutil.copy(file, Path(folder, "baseline"))
        add_programs(Path(folder))
        add_peers(Path(folder, "peers"))
        with tarfile.open(kit, "w:gz", compresslevel=6) as archive:
            archive.add(folder, ".")
    if (size := kit.stat().st_size) > MOST_BYTES:
        raise SetupError(f"{kit} has {size:,} bytes, and may have {MOST_BYTES:,}\nTake something out of the kit.")
    print(f"{kit}: {size / 1e6:.1f} MB")


def install(kit: Path, folder: Path, torch: Path) -> None:
    """Unpacks the kit, and sets the variables by which its programs find the ROMs, the peers and libtorch."""
    unpack(kit, folder)
    os.environ["SREX_ROMS"] = str(folder / "peers/ale_py/roms")
    for name, path in {"PYTHONPATH": folder / "peers", "LD_LIBRARY_PATH": torch / "lib"}.items():
        os.environ[name] = prepended(path, name)
