"""The checks of scripts/gpu-check, and their order: the most valuable comes first."""

import argparse
import csv
import json
import math
import os
import re
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from srex_gpu_kit import TESTED_CRATES
from srex_gpu_results import SKIPPED, content_of
from srex_gpu_runner import Check, Commands, NotPassed, Plan

STOPPED = 75
MONTEZUMA = "montezuma_revenge"
# These are in a plan only if they are named.
EXTRA = ("mmc", "venture")
# Rows of scripts/bench.
PEER_ROWS = ("train-fast", "update-256", "env-all", "update-32", "train-thesis")
SMALL_AGENT_BYTES, OTHER_CHECKS_BYTES = 1.3e9, 16e9
# A rehearsal's settings, for the small agents and for the rest.
SHORT = ["--set=actor.envs=4", "--set=actor.warmup_steps=200", "--set=env.max_episode_frames=250"]
NARROW = ["--config=smoke", "--set=network.channels=16", "--set=network.features=16", "--set=replay.capacity=400"]


def require(condition: bool, finding: str) -> str:
    if not condition:
        raise NotPassed(finding)
    return finding


def progress(run: Path) -> tuple[float, str]:
    """The mean score of a run's last 100 episodes, and a sentence on where the run stands."""
    log = run / "episodes.csv"
    last = list(csv.DictReader(content_of(log).decode().splitlines()))[-100:] if log.exists() else []
    if not last:
        return math.nan, "No episode has ended."
    score = statistics.mean(float(row["score"]) for row in last)
    frames, seconds = int(last[-1]["frames"]), float(last[-1]["seconds"])
    return score, f"It scores {score:.1f} at {frames:,} frames, after {seconds:.0f} s of training."


class Checks:
    """Each method that takes `Commands` is a check. A rehearsal holds no score or speed to its bar."""

    def __init__(self, arguments: argparse.Namespace, folder: Path, kit: Path) -> None:
        self.arguments, self.folder, self.kit, self.srex = arguments, folder, kit, kit / "srex"
        self.rehearses: bool = arguments.rehearse
        self.device = f"--device={arguments.device}"
        self.size = NARROW if self.rehearses else []

    def plan(self) -> Plan:
        arguments, limit = self.arguments, 60 * self.arguments.check_minutes
        many, few = max(1, 3 * arguments.cores // 8), max(1, arguments.cores // 8)
        # One more core compresses the replays, and one runs the tests.
        spare_cores = arguments.cores - many - few - 2
        spare_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") - OTHER_CHECKS_BYTES
        agents = spare_cores if self.rehearses else min(spare_cores, int(spare_bytes / SMALL_AGENT_BYTES))
        beside = []
        for number in range(agents):
            seed, index = divmod(number, len(arguments.small))
            config = arguments.small[index]
            name = re.sub(r"[^\w+.-]", "_", Path(config).name)
            beside.append(Check(f"small-{name}-seed{seed}", partial(self.small, config, name, seed), math.inf))

        def learn(name: str, config: str, game: str, frames: str, threads: int, least: float | None = None) -> Check:
            return Check(name, partial(self.learn, config, game, frames, threads, least), math.inf)

        return Plan(
            first=[Check(check.__name__, check, limit) for check in (self.doctor, self.speed, self.emulator)],
            lanes=[
                [
                    learn("montezuma", "fast", MONTEZUMA, "100M", many, least=400),
                    learn("mmc", "fast+mmc", MONTEZUMA, "100M", many),
                    learn("venture", "fast", "venture", "100M", many),
                ],
                [learn("freeway", "fast", "freeway", "10M", few, least=22)],
                [
                    *(Check(f"tests-{crate}", partial(self.tests, crate), 2 * limit) for crate in TESTED_CRATES),
                    Check("continuation", self.continuation, limit),
                ],
            ],
            beside=beside,
            last=[
                *(Check(f"peers-{row}", partial(self.peers, row), limit) for row in PEER_ROWS),
                *(Check(check.__name__, check, limit) for check in (self.eager, self.update, self.saving)),
            ],
        )

    def bench(self, commands: Commands, *arguments: object) -> Any:
        printed = commands.run(self.srex, "bench", *arguments, "--json")
        return json.loads(re.findall(r"(?m)^\{.*", printed)[-1])

    def seconds(self, real: float) -> float:
        return 0.05 if self.rehearses else real

    def update_ms(self, commands: Commands, batch: int, *flags: str) -> float:
        report = self.bench(commands, "update", "--batch", batch, *flags, *self.size, self.device)
        return 1e3 * float(report["seconds_per_update"])

    def baseline(self) -> Path:
        if self.arguments.device == "cpu":
            raise NotPassed("it needs a GPU", SKIPPED)
        if not (self.kit / "baseline").exists():
            raise NotPassed("the kit was prepared without --baseline", SKIPPED)
        return self.kit / "baseline"

    def train(self, commands: Commands, run: Path, frames: str, threads: int, *flags: object) -> None:
        budget = ["--frames", 2400 if self.rehearses else frames, f"--set=actor.threads={threads}"]
        try:
            commands.run(self.srex, "train", *flags, *budget, "--run-dir", run)
        except NotPassed as verdict:
            raise NotPassed(f"{verdict}\n{progress(run)[1]}", verdict.status, verdict.exit_status) from None

    def doctor(self, commands: Commands) -> str:
        printed = commands.run(self.srex, "doctor")
        finding = "\n".join(re.findall(r"(?m)^(?:ok|note) +(.*)", printed))
        return require(self.arguments.device == "cpu" or bool(re.search(r"(?m)^ok +GPU", printed)), finding)

    def speed(self, commands: Commands) -> str:
        report = self.bench(commands, "train", "--config=fast", *self.size, self.device, "--seconds", self.seconds(15))
        return f"fast trains at {report['frames_per_second']:,.0f} frames/s on {report['device']}"

    def emulator(self, commands: Commands) -> str:
        report = self.bench(commands, "env", "--seconds", self.seconds(3))
        return f"{report['frames_per_second']:,.0f} frames/s on {report['threads']} threads"

    def learn(self, config: str, game: str, frames: str, threads: int, least: float | None, commands: Commands) -> str:
        run = self.folder / "runs/gpu" / config / game
        self.train(commands, run, frames, threads, "--config", config, *self.size, "--game", game, self.device)
        score, finding = progress(run)
        try:
            commands.run(self.srex, "eval", run, "--episodes=1", self.device, "--video", run / "play.gif")
        except NotPassed as verdict:
            raise NotPassed(f"{finding}\nIn its evaluation, {verdict}", verdict.status) from None
        if least is None or self.rehearses:
            return require(not math.isnan(score), finding)
        return require(score >= least, f"{finding} The bar is {least}.")

    def small(self, config: str, name: str, seed: int, commands: Commands) -> str:
        """It trains in whatever time there is, so being stopped and saved is no failure."""
        run, short = self.folder / "runs/cpu" / name / f"seed{seed}", SHORT if self.rehearses else []
        try:
            self.train(commands, run, "50M", 1, "--config", config, *short, "--seed", seed, "--device=cpu")
        except NotPassed as verdict:
            if verdict.exit_status != STOPPED or math.isnan(progress(run)[0]):
                raise
        score, finding = progress(run)
        return require(not math.isnan(score), finding)

    def tests(self, crate: str, commands: Commands) -> str:
        # Without this variable, the tests use networks narrow enough for the mock GPU.
        size = [] if self.rehearses else ["SREX_FULL_SIZE=1"]
        command = ["env", *size, self.kit / f"srex_{crate}", "--ignored", "gpu_", "--test-threads=1", "--nocapture"]
        if self.arguments.device == "cpu":
            count = commands.run(*command, "--list").count(": test\n")
            raise NotPassed(require(count > 0, f"{count} tests need a GPU"), SKIPPED)
        count = int(re.findall(r"(\d+) passed", commands.run(*command))[-1])
        return require(count > 0, f"{count} tests passed")

    def continuation(self, commands: Commands) -> str:
        def weights(name: str, frames: int, device: str = self.device) -> bytes:
            flags = ["--config=smoke", *self.size, "--set=learner.deterministic=true", "--set=actor.threads=1", device]
            commands.run(self.srex, "train", *flags, "--frames", frames, "--run-dir", Path(runs, name))
            return Path(runs, name, "weights.safetensors").read_bytes()

        with tempfile.TemporaryDirectory(dir=self.folder) as runs:
            weights("broken", 1100)
            require(weights("broken", 2400) == weights("whole", 2400), "a continued run differs from an unbroken one")
            weights("whole", 2600, "--device=cpu")
            weights("whole", 2800)
        return "a continued run equals an unbroken one, and moves to the CPU and back"

    def peers(self, row: str, commands: Commands) -> str:
        flags = [] if row == "env-all" else ["--baseline", self.baseline()]
        flags += ["--train-seconds", self.seconds(15), "--env-seconds", self.seconds(1), "--srex", self.srex]
        bench = [sys.executable, Path(__file__).with_name("srex_bench.py"), "--python", sys.executable]
        printed = commands.run(*bench, *flags, "--rows", row)
        title, ours, peer, theirs, ratio = re.findall(r"(?m)^\| (.*) \|$", printed)[-1].split(" | ")
        require(bool(ratio), f"{title}: {ours}")
        return f"{title}: {ours}, against {theirs} of {peer}: {ratio}"

    def eager(self, commands: Commands) -> str:
        printed = commands.run(sys.executable, self.baseline() / "bench_update.py", "eager", 32)
        ratio = float(re.findall(r"([\d.]+) ms/update", printed)[0]) / self.update_ms(commands, 32)
        return require(
            ratio >= 5 or self.rehearses, f"an update is {ratio:.1f}× as fast as eager PyTorch's. The bar is 5."
        )

    def update(self, commands: Commands) -> str:
        batch = 8 if self.rehearses else 256
        usual, exact = (self.update_ms(commands, batch, *flags) for flags in ([], ["--set=learner.deterministic=true"]))
        return f"an update of batch {batch} takes {usual:.3f} ms, or {exact:.3f} ms if it is deterministic"

    def saving(self, commands: Commands) -> str:
        report = self.bench(commands, "save", "--config=fast", *self.size, self.device)
        pause, stop, restart = (report[f"{step}_seconds"] for step in ("pause", "stop", "continue"))
        return (
            f"a checkpoint pauses training for {pause:.2f} s; stopping takes {stop:.1f} s, continuing {restart:.1f} s"
        )
