#!/usr/bin/env python3
"""Measures the time and peak memory of the heaviest tabular commands."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES = {
    "1000 ESSR runs on SixArms": "explore --mdp sixarms --agent essr --runs 1000",
    "The whole regeneration": "reproduce",
    "32 eigenoptions of a 10,000-cell map": "options --map 100.map --options 32",
    "Diffusion time of that map, no options": "diffusion --map 100.map",
    "Diffusion time of a 2,500-cell map, 32 options": "diffusion --map 50.map --options 32",
}


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """Returns the seconds that a command takes, and its peak memory in MB."""
    began = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"error: {' '.join(command)} ended with status {child.returncode}")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--srex", type=Path, default=Path(__file__).with_name("srex"), help="the program to measure")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    srex = str(args.srex.resolve())
    # scripts/srex builds on its first call, which must not be timed.
    subprocess.run([srex, "--version"], check=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for side in (50, 100):
            (folder / f"{side}.map").write_text(f"{side},{side}\n" + ("." * side + "\n") * side)
        for case, arguments in CASES.items():
            seconds, megabytes = measure([srex, "tabular", *arguments.split(), f"--threads={args.threads}"], folder)
            print(f"{case}: {seconds:.1f} s, {megabytes:.1f} MB", flush=True)


if __name__ == "__main__":
    main()
