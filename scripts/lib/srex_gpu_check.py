"""Tests, times and trains srex on a GPU's machine that has no network and no Rust."""

import argparse
import fcntl
import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from typing import IO

from srex_bench import baseline_folder, positive
from srex_gpu_kit import install, prepare
from srex_gpu_plan import EXTRA, STOPPED, Checks
from srex_gpu_results import STATE, SUMMARY, publish
from srex_gpu_runner import PUBLISH_EVERY_SECONDS, Runner
from srex_setup import ROOT, named_torch

# isort: split
from _srex_launcher.cache import SetupError
from _srex_launcher.libtorch import TORCH_VERSION, own_torch

EXAMPLES = """examples:
  scripts/gpu-check prepare --baseline DIR            where Rust is; then copy the checkout with its dist/
  scripts/gpu-check start --minutes 25 --out DIR      where the GPU is; it returns at once
  scripts/gpu-check wait --out DIR                    repeat this while its status is 75
  scripts/gpu-check start --minutes 9 --out DIR doctor tests
  scripts/gpu-check start --minutes 2 --out DIR --rehearse --device cpu"""


def absolute(text: str) -> Path:
    return Path(text).absolute()


def config(text: str) -> str:
    return str(absolute(text)) if os.path.isfile(text) else text


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/gpu-check", description=__doc__, epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    building = commands.add_parser("prepare", help="build the kit")
    starting = commands.add_parser("start", help="start a plan of checks, which outlives this command")
    waiting = commands.add_parser("wait", help="wait for the last plan, and collect its results")
    for add in (building.add_argument, starting.add_argument):
        add("--kit", type=absolute, default=ROOT / "dist/gpu-check.tar.gz", help="default: dist/gpu-check.tar.gz")
    for add in (starting.add_argument, waiting.add_argument):
        add("--out", type=absolute, required=True, metavar="DIR", help="for the summary and the archive")
        add("--work", type=absolute, default=Path.home() / "srex-gpu-check", help="for the runs (default: %(default)s)")
    building.add_argument("--baseline", type=baseline_folder, metavar="DIR", help="the PyTorch baseline, for the peers")
    waiting.add_argument("--minutes", type=float, default=9, help="the longest to wait (default: 9)")
    add = starting.add_argument
    add("checks", nargs="*", metavar="CHECK", help="only these, such as doctor, tests or peers-env-all")
    add("--minutes", type=positive, required=True, help="the time for the whole plan")
    add("--check-minutes", type=positive, default=4, metavar="M", help="for a check that does not train (default: 4)")
    add(
        "--small",
        type=config,
        action="append",
        metavar="CONFIG",
        help="a small agent (default: cpu+sr-cells, explorer)",
    )
    add("--cores", type=int, default=len(os.sched_getaffinity(0)), help="how many to plan for (default: all)")
    add("--device", default="cuda", help="cuda, cuda:N, or cpu for a rehearsal (default: cuda)")
    add("--continue", dest="continues", action="store_true", help="continue the last plan's runs")
    add("--rehearse", action="store_true", help="with narrow networks and short runs, which are held to no bar")
    return parser.parse_args()


def plans(work: Path) -> int:
    """How many plans have been started. Each has a folder in `work`, which is named by its number."""
    return max((int(state.parent.name) for state in work.glob(f"[0-9]*/{STATE}")), default=0)


def take(lock: IO[str], kind: int) -> bool:
    """Takes the lock of the work folder, unless a running plan holds it."""
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def start(arguments: argparse.Namespace) -> int:
    work, arguments.small = arguments.work, list(dict.fromkeys(arguments.small or ["cpu+sr-cells", "explorer"]))
    folder = work / str(max(1, plans(work) + (not arguments.continues)))
    plan = Checks(arguments, folder, work / "kit").plan()
    groups = {name: name.partition("-")[0] for name in plan.names()}
    if unknown := set(arguments.checks) - {*groups, *groups.values()}:
        raise SetupError(f"this machine's plan has no check called {min(unknown)}\nChoose from {', '.join(groups)}.")
    named = set(arguments.checks) or set(groups) - set(EXTRA)
    plan = plan.only(lambda name: name in named or groups[name] in named)
    if not arguments.kit.is_file():
        raise SetupError(
            f"there is no {arguments.kit}\nRun `scripts/gpu-check prepare` where Rust is, and copy it here."
        )
    torch = named_torch(os.environ["LIBTORCH"]) if os.environ.get("LIBTORCH") else own_torch()
    if torch is None:
        raise SetupError(f"{sys.executable} has no torch {TORCH_VERSION}\nPut a Python that has it first on the PATH.")

    work.mkdir(parents=True, exist_ok=True)
    with open(work / "lock", "a+") as lock:
        if not take(lock, fcntl.LOCK_EX):
            process = (work / "lock").read_text()
            raise SetupError(f"a plan is running in {work}\nWait for it, or end it with `kill {process}`.")
        install(arguments.kit, work / "kit", torch)
        folder.mkdir(exist_ok=True)
        kind, now = "rehearsal" if arguments.rehearse else "plan", time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
        title = f"A {kind} for {arguments.minutes:g} minutes from {now}, on {arguments.cores} cores, in {folder}."
        runner = Runner(plan, folder, 60 * arguments.minutes, title)
        publish(folder, arguments.out, is_running=True)
        detach(folder, lock)
        runner.run(arguments.out)
    return 0


def detach(folder: Path, lock: IO[str]) -> None:
    """Ends the command, and returns in a process that outlives it: one in a new session, with none of its pipes."""
    if os.fork():
        os.wait()
        sys.exit()
    os.setsid()
    if process := os.fork():
        lock.truncate(0)
        print(process, end="", file=lock, flush=True)
        print(f"Started. `scripts/gpu-check wait` collects the results. `kill {process}` ends it early.", flush=True)
        os._exit(0)
    os.chdir(folder)
    os.environ.update(PYTHONUNBUFFERED="1", PYTHONDONTWRITEBYTECODE="1")
    with open(os.devnull) as nothing, open("logs/plan.log", "a") as log:
        for descriptor, file in enumerate([nothing, log, log]):
            os.dup2(file.fileno(), descriptor)


def wait(arguments: argparse.Namespace) -> int:
    """Returns 75 if the plan is still running, and otherwise 1 if a check failed or ran out of time."""
    work, deadline, due = arguments.work, time.monotonic() + 60 * arguments.minutes, 0.0
    if not plans(work):
        raise SetupError(f"no plan was started in {work}\nRun `scripts/gpu-check start`, or give the same --work.")
    folder = work / str(plans(work))
    with open(work / "lock", "a") as lock:
        while (is_running := not take(lock, fcntl.LOCK_SH)) and time.monotonic() < deadline:
            # The results are there even if this command is killed.
            if time.monotonic() > due:
                publish(folder, arguments.out, is_running)
                due = time.monotonic() + PUBLISH_EVERY_SECONDS
            time.sleep(0.1)
    is_good = publish(folder, arguments.out, is_running)
    print((arguments.out / SUMMARY).read_text(encoding="utf-8"), end="")
    return STOPPED if is_running else int(not is_good)


def main() -> int | str:
    arguments = parse_arguments()
    try:
        if arguments.command == "prepare":
            prepare(arguments.kit, arguments.baseline)
            return 0
        return start(arguments) if arguments.command == "start" else wait(arguments)
    except (SetupError, OSError, subprocess.CalledProcessError) as error:
        return f"error: {error}"
    except (tarfile.TarError, EOFError) as error:
        return f"error: {arguments.kit} is damaged: {error}\nCopy it again."
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
