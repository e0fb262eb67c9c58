"""Measures srex beside its peers in one run, and prints a Markdown table."""

import argparse
import json
import math
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from srex_setup import PINS, test_python, torch_for

# isort: split
from _srex_launcher.cache import Cache, SetupError, interpreter, notify, site_packages

SCRIPTS = Path(__file__).resolve().parent.parent
GAMES = ("freeway", "gravitar", "montezuma_revenge", "private_eye", "solaris", "venture")
ENVS_PER_THREAD = 8
BONUS_FRAMES = 100_000
# The rows of training on a CPU take the median of these rounds. Those of `srex bench` share `--train-seconds`.
ROUNDS = [f"round {number + 1}" for number in range(7)]
CPU_GAME = "montezuma_revenge"
MNIHS_NETWORK = ("network.channels=64", "network.dueling=false")

EXAMPLES = """examples:
  scripts/bench
  scripts/bench --rows env-one env-all
  scripts/bench --baseline ../baseline --python /opt/venv/bin/python --srex target/release/srex --rows update-256"""


class Skipped(Exception):
    """A row that cannot be measured here. Its text says why."""


@dataclass(frozen=True)
class Figures:
    """One row's measurements. The ratio says how many times as fast srex is."""

    ours: str
    theirs: str
    ratio: float


def lines(command: Sequence[object], cpus: set[int] | None = None) -> Iterator[str]:
    """The standard output of a command as it comes. The command is confined to `cpus` if they are given."""
    words = [str(word) for word in command]
    confine = ["taskset", "--cpu-list", ",".join(map(str, cpus))] if cpus else []
    try:
        process = subprocess.Popen(confine + words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    except OSError as error:
        raise SetupError(f"cannot run {error.filename}: {error.strerror}") from error
    with process:
        yield from process.stdout or ()
    if process.returncode != 0:
        raise SetupError(f"`{shlex.join(words)}` ended with status {process.returncode}")


def output(command: Sequence[object], cpus: set[int] | None = None) -> str:
    return "".join(lines(command, cpus))


def training_speed(log: Iterable[str], seconds: float) -> float:
    """The baseline's frames per second over the last `seconds` of its log, timed as the lines arrive.

    Lines count once they show a loss, which is after the random warm-up and the compilation.
    """
    found = ((time.monotonic(), re.search(r"([\d.]+)M score .* recons (\S+)", line)) for line in log)
    points = [(when, float(line[1]) * 1e6) for when, line in found if line and float(line[2]) != 0]
    points = [point for point in points if point[0] >= points[-1][0] - seconds]
    if len(points) < 2:
        raise SetupError("the baseline had hardly begun to learn when its time was up\nRaise --baseline-warm-up.")
    return (points[-1][1] - points[0][1]) / (points[-1][0] - points[0][0])


def in_turn(cases: Iterable[str], srex: Callable[[str], float], peer: Callable[[str], float]) -> Figures:
    """Measures the frames per second of one program and then the other in each case. The figures are the medians."""
    speeds = []
    for case in cases:
        ours, theirs = srex(case), peer(case)
        notify(f"{case}: {ours:,.0f} against {theirs:,.0f} frames/s, {ours / theirs:.2f}×")
        speeds.append((ours, theirs, ours / theirs))
    ours, theirs, ratio = map(statistics.median, zip(*speeds))
    return Figures(f"{ours:,.0f} frames/s", f"{theirs:,.0f} frames/s", ratio)


class Bench:
    """The programs that are compared. Each is fetched or built when a row first needs it."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.cpus = os.sched_getaffinity(0)
        self.scratch = tempfile.TemporaryDirectory()

    @cached_property
    def emulator_python(self) -> Path:
        """A Python with EnvPool and ale-py."""
        return self.arguments.python or interpreter(Cache(PINS).environment("bench", Path(sys.executable)))

    @cached_property
    def torch_python(self) -> list[object]:
        """The command for a Python with ale-py and the torch that srex is built against."""
        if self.arguments.python:
            return [self.arguments.python]
        torch = torch_for(Cache(PINS), "test")
        peers = output([self.emulator_python, "-c", "import site; print(site.getsitepackages()[0])"]).strip()
        return ["env", f"PYTHONPATH={peers}{os.pathsep}{torch.parent}", self.emulator_python]

    @cached_property
    def test_python(self) -> Path:
        """A Python with torch, ale-py and Stable-Baselines3."""
        return self.arguments.python or test_python(Cache(PINS), torch_for(Cache(PINS), "test"))

    @cached_property
    def package(self) -> Path:
        """A folder with the wheel's files."""
        folder = Path(self.scratch.name)
        wheel = self.arguments.wheel or output([SCRIPTS / "package", folder]).strip()
        output(
            [self.emulator_python, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder / "srex", wheel]
        )
        return folder / "srex"

    @cached_property
    def package_bench(self) -> list[object]:
        """The command that measures from Python, with the peers and the wheel's files."""
        return ["env", f"PYTHONPATH={self.package}", self.emulator_python, SCRIPTS / "lib" / "srex_python_bench.py"]

    @cached_property
    def gpu(self) -> str:
        """The name of the GPU, or nothing."""
        if not shutil.which("nvidia-smi"):
            return ""
        ask = "import torch; torch.cuda.is_available() and print(torch.cuda.get_device_name())"
        return output([*self.torch_python, "-c", ask]).strip()

    def srex(self, key: str, *arguments: object, cpus: set[int] | None = None) -> float:
        return float(json.loads(output([self.arguments.srex, "bench", *arguments, "--json"], cpus))[key])

    def baseline(self, script: str, device: str) -> list[object]:
        """The command that runs one of the baseline's scripts."""
        if device == "cuda" and not self.gpu:
            raise Skipped("no GPU")
        if not self.arguments.baseline:
            raise Skipped("no --baseline")
        hide = ["env", "CUDA_VISIBLE_DEVICES="] if device == "cpu" else []
        return [*hide, *self.torch_python, "-B", self.arguments.baseline / script]

    def need(self, peer: str) -> None:
        find = f"import importlib.util; print(importlib.util.find_spec('{peer.replace('-', '_')}') is not None)"
        if output([self.emulator_python, "-c", find]).strip() != "True":
            raise Skipped(f"{peer} is not installed")

    def emulation(self, peer: str, cpus: set[int]) -> Figures:
        self.need(peer)
        # A build, if one is due, gets every CPU.
        output([self.arguments.srex, "--version"])
        threads, envs, seconds = len(cpus), ENVS_PER_THREAD * len(cpus), self.arguments.env_seconds
        flags, script = ["--threads", threads, "--envs", envs, "--seconds", seconds], SCRIPTS / "lib" / "srex_peer.py"
        return in_turn(
            GAMES,
            lambda game: self.srex("frames_per_second", "env", "--game", game, *flags, cpus=cpus),
            lambda game: float(output([self.emulator_python, script, peer, game, envs, threads, seconds], cpus)),
        )

    def python_emulation(self, peer: str) -> Figures:
        self.need(peer)

        def speed(library: str, game: str) -> float:
            arguments = [library, game, ENVS_PER_THREAD, self.arguments.env_seconds]
            return float(output([*self.package_bench, *arguments], {max(self.cpus)}))

        return in_turn(GAMES, partial(speed, "srex"), partial(speed, peer))

    def python_bonus(self) -> Figures:
        def speed(kind: str, _: str) -> float:
            return float(output([*self.package_bench, kind, BONUS_FRAMES]))

        return in_turn(ROUNDS, partial(speed, "bonus"), partial(speed, "no-bonus"))

    def bonus_alone(self, kind: str) -> Figures:
        peer = site_packages(Cache(PINS).environment("rllte", Path(sys.executable)))
        script = [self.test_python, SCRIPTS / "lib" / "srex_bonus_bench.py"]

        def speed(which: str, _: str) -> float:
            command = ["env", f"PYTHONPATH={self.package}{os.pathsep}{peer}", *script, which]
            return float(output(command, {max(self.cpus)}))

        return in_turn(ROUNDS[:3], partial(speed, kind), partial(speed, "rllte"))

    def update(self, mode: str, batch: int, device: str) -> Figures:
        if device == "cpu" and not self.arguments.baseline:
            command: list[object] = [self.test_python, "-B", SCRIPTS / "lib" / "srex_torch_update.py", "time"]
        else:
            command = [*self.baseline("bench_update.py", device), mode]
        ours = 1e3 * self.srex("seconds_per_update", "update", "--batch", batch, "--device", device)
        printed = re.search(r"([\d.]+) ms/update", output([*command, batch]))
        if printed is None:
            raise SetupError("the baseline's bench_update.py printed no time")
        theirs = float(printed[1])
        return Figures(f"{ours:.3f} ms", f"{theirs:.3f} ms", theirs / ours)

    @property
    def round_seconds(self) -> float:
        return float(self.arguments.train_seconds / len(ROUNDS))

    def cpu_training(self, config: str, cores: int, *settings: str) -> float:
        if cores > len(self.cpus):
            raise Skipped(f"it needs {cores} cores")
        flags = ["--config", config, "--game", CPU_GAME, "--device", "cpu", "--seconds", self.round_seconds]
        sets = [f"--set={setting}" for setting in settings]
        return self.srex("frames_per_second", "train", *flags, *sets, cpus=set(sorted(self.cpus)[-cores:]))

    def cts_against_emulation(self) -> Figures:
        flags = ["--game", CPU_GAME, "--threads", 1, "--envs", 64, "--seconds", self.arguments.env_seconds]
        return in_turn(
            ROUNDS,
            lambda _: self.cpu_training("cpu+cts", 1),
            lambda _: self.srex("frames_per_second", "env", *flags, cpus={max(self.cpus)}),
        )

    def cts_on_two_cores(self) -> Figures:
        return in_turn(ROUNDS, lambda _: self.cpu_training("cpu+cts", 2), lambda _: self.cpu_training("cpu+cts", 1))

    def dqn(self) -> Figures:
        peer = [self.test_python, "-B", SCRIPTS / "lib" / "srex_sb3_dqn.py", CPU_GAME, self.round_seconds]
        return in_turn(
            ROUNDS,
            lambda _: self.cpu_training("cpu+dqn", 1, *MNIHS_NETWORK, "actor.warmup_steps=2000"),
            lambda _: float(output(peer, {max(self.cpus)})),
        )

    def training(self, config: str, flags: str) -> Figures:
        """Both speeds leave out the random warm-up, and the baseline's leaves out its compilation."""
        command = self.baseline("train.py", "cuda")
        seconds = self.arguments.train_seconds
        ours = self.srex("frames_per_second", "train", "--config", config, "--seconds", seconds, "--device", "cuda")
        command += [*flags.split(), "--threads", max(1, len(self.cpus) - 2), "--report-every", 10_000]
        theirs = training_speed(
            lines([*command, "--seconds", math.ceil(self.arguments.baseline_warm_up + seconds)]), seconds
        )
        return Figures(f"{ours:,.0f} frames/s", f"{theirs:,.0f} frames/s", ours / theirs)


@dataclass(frozen=True)
class Row:
    title: str
    peer: str
    measure: Callable[[Bench], Figures]


ROWS = {
    "env-one": Row("Emulation on 1 core", "EnvPool", lambda bench: bench.emulation("envpool", {max(bench.cpus)})),
    "env-all": Row(
        f"Emulation on {len(os.sched_getaffinity(0))} cores",
        "ale-py's vector environment",
        lambda bench: bench.emulation("ale-py", bench.cpus),
    ),
    "python-envpool": Row("`srex.VectorEnv` on 1 core", "EnvPool", lambda bench: bench.python_emulation("envpool")),
    "python-ale-py": Row(
        "`srex.VectorEnv` on 1 core", "ale-py's vector environment", lambda bench: bench.python_emulation("ale-py")
    ),
    "python-bonus": Row("`srex.train` with a bonus of zeros", "the same with no bonus", Bench.python_bonus),
    "python-cts": Row("`srex.Bonus`, CTS", "rllte's pseudo-counts", lambda bench: bench.bonus_alone("cts")),
    "python-counts": Row("`srex.Bonus`, counts", "rllte's pseudo-counts", lambda bench: bench.bonus_alone("counts")),
    "cts-one": Row("`cpu+cts` on 1 core", "the emulator alone", Bench.cts_against_emulation),
    "cts-two": Row("`cpu+cts` on 2 cores", "itself on 1", Bench.cts_on_two_cores),
    "dqn-sb3": Row("`cpu+dqn` with Mnih's network on 1 core", "Stable-Baselines3's DQN", Bench.dqn),
    "update-32": Row("One update, batch 32", "PyTorch, tuned", lambda bench: bench.update("tuned", 32, "cuda")),
    "update-256": Row("One update, batch 256", "PyTorch, tuned", lambda bench: bench.update("tuned", 256, "cuda")),
    "train-fast": Row(
        "Training with `fast`",
        "PyTorch, tuned",
        lambda bench: bench.training("fast", "--lr 7e-4 --eps 1.22e-6"),
    ),
    "train-thesis": Row(
        "Training with `thesis`",
        "PyTorch, eager",
        lambda bench: bench.training("thesis", "--eager --envs 4 --batch 32 --updates 1"),
    ),
    "update-cpu": Row(
        "One update on the CPU, batch 32", "PyTorch, eager", lambda bench: bench.update("eager", 32, "cpu")
    ),
}


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def baseline_folder(text: str) -> Path:
    if not all(Path(text, file).is_file() for file in ("bench_update.py", "train.py")):
        raise argparse.ArgumentTypeError(f"it must be the folder of bench_update.py and train.py, which {text} is not")
    return Path(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/bench", description=__doc__, epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--baseline", type=baseline_folder, metavar="DIR", help="the GPU rows' peer, with bench_update.py and train.py")
    add("--rows", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW", help=f"some of: {', '.join(ROWS)}")
    add("--python", type=Path, help="a Python that has the peers, so that nothing is fetched for them")
    add("--srex", default=SCRIPTS / "srex", metavar="FILE", help="a built binary, so that nothing is built")
    add("--wheel", type=Path, metavar="FILE", help="a built wheel, for the rows that measure from Python")
    add("--env-seconds", type=positive, default=3, metavar="S", help="for each game and program (default: 3)")
    add("--train-seconds", type=positive, default=60, metavar="S", help="of timed training (default: 60)")
    add(
        "--baseline-warm-up",
        type=positive,
        default=90,
        metavar="S",
        help="more that the baseline trains, to fill its replay and compile (default: 90)",
    )
    return parser.parse_args()


def main() -> int:
    """Prints each row as it is measured. A row that fails does not stop the others, but the status is then 1."""
    bench, status = Bench(parse_arguments()), 0
    print("| | srex | Peer | The peer's figure | Speed-up |\n|---|--:|---|--:|--:|", flush=True)
    for row in (ROWS[name] for name in bench.arguments.rows):
        try:
            figures = row.measure(bench)
            cells = [figures.ours, row.peer, figures.theirs, f"{figures.ratio:.2f}×"]
        except Skipped as reason:
            cells = [f"skipped: {reason}", row.peer, "", ""]
        except SetupError as error:
            print(f"error: {error}", file=sys.stderr)
            cells, status = ["failed", row.peer, "", ""], 1
        print(f"| {' | '.join([row.title, *cells])} |", flush=True)
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    # The GPU is named only if a row asked for it.
    machine = [processor and processor[1], f"{len(bench.cpus)} cores", vars(bench).get("gpu")]
    print(f"\nMachine: {', '.join(filter(None, machine))}.")
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
