"""`srex_wheel.py FOLDER` completes the unpacked wheel in that folder, with the trained agents and its `.dist-info`."""

import platform
import re
import shutil
import sys
from pathlib import Path

import tomli
from srex_licences import ROOT, notices, packages

NOTICES = "THIRD-PARTY-NOTICES"
# The extension keeps to the stable ABI of Python 3.10.
TAG = f"cp310-abi3-linux_{platform.machine()}"


def fields(pairs: list[tuple[str, str]]) -> str:
    return "".join(f"{name}: {value}\n" for name, value in pairs)


def copy_agents(folder: Path) -> None:
    """Those that the repository has are the exceptions in .gitignore. Any others in checkpoints/ are a user's."""
    (folder / "srex/agents").mkdir()
    for file in re.findall(r"(?m)^!/(checkpoints/.+\.safetensors)$", (ROOT / ".gitignore").read_text()):
        shutil.copy(ROOT / file, folder / "srex/agents")


def write_dist_info(folder: Path) -> None:
    project = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]
    version = tomli.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    info = folder / f"{project['name']}-{version}.dist-info"
    (info / "licenses").mkdir(parents=True)
    (info / "licenses" / NOTICES).write_text(notices(packages()), encoding="utf-8")
    for file in project["license-files"]:
        shutil.copy(ROOT / file, info / "licenses")
    metadata = [
        ("Metadata-Version", "2.4"),
        ("Name", project["name"]),
        ("Version", version),
        ("Summary", project["description"]),
        ("License-Expression", project["license"]),
        ("Requires-Python", project["requires-python"]),
        *(("License-File", file) for file in [*project["license-files"], NOTICES]),
        *(("Classifier", classifier) for classifier in project["classifiers"]),
        *(("Requires-Dist", dependency) for dependency in project["dependencies"]),
    ]
    (info / "METADATA").write_text(fields(metadata))
    wheel = [("Wheel-Version", "1.0"), ("Generator", "srex"), ("Root-Is-Purelib", "false"), ("Tag", TAG)]
    (info / "WHEEL").write_text(fields(wheel))
    scripts = "".join(f"{name} = {function}\n" for name, function in project["scripts"].items())
    (info / "entry_points.txt").write_text(f"[console_scripts]\n{scripts}")


if __name__ == "__main__":
    copy_agents(Path(sys.argv[1]))
    write_dist_info(Path(sys.argv[1]))
