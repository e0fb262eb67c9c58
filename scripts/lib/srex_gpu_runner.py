"""Runs a plan of checks within its time. Whatever a check does, its output is kept and the others go on."""

import json
import re
import shlex
import signal
import subprocess
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock, Thread

from srex_gpu_results import FAILED, OK, RUNNING, SKIPPED, STATE, TIMEOUT, WAITING, last_line, log_of, publish, replace

# srex's warning that it trains without CUDA graphs or fused kernels, or could not check them.
FALL_BACK = re.compile(r"(?m)^warning: (.*the tuned path.*(?:\nTraining goes on without.*)?)")
PUBLISH_EVERY_SECONDS = 60
# For a command to end once it is told to, in which a run saves itself.
GRACE_SECONDS = 20
# The share of a plan's time for which the small agents make way for the last stage.
LAST_STAGE_SHARE = 0.3


class NotPassed(Exception):
    """How a check ended, if it did not pass. `exit_status` is that of the command at fault, if one was."""

    def __init__(self, finding: str, status: str = FAILED, exit_status: int | None = None) -> None:
        super().__init__(finding)
        self.status, self.exit_status = status, exit_status


@dataclass(frozen=True)
class Commands:
    """Runs one check's commands, until its deadline or until `stop` is set."""

    log: Path
    deadline: float
    grace: float
    stop: Event

    def is_late(self) -> bool:
        return self.stop.is_set() or time.monotonic() >= self.deadline

    def run(self, *command: object) -> str:
        """Returns all that the command printed, which is also in the log as it comes."""
        if self.is_late():
            raise NotPassed("no time was left", TIMEOUT)
        words, left = list(map(str, command)), self.deadline - time.monotonic()
        # `timeout` passes a signal on to the command's children too. Its own limit is for when this process is killed,
        # and must come later: if that limit and a signal reach it together, it kills the command with no grace.
        limit = ["timeout", "--preserve-status", f"--kill-after={self.grace}", str(left + GRACE_SECONDS)]
        with self.log.open("ab", buffering=0) as log:
            log.write(f"$ {shlex.join(words)}\n".encode(errors="replace"))
            start = log.tell()
            with subprocess.Popen(limit + words, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
                while process.poll() is None and not self.is_late():
                    self.stop.wait(0.05)
                process.terminate()
        whole, status = self.log.read_bytes(), process.returncode
        printed = whole[start:].decode(errors="replace")
        # The whole log counts, since a run that is continued may have fallen back in an earlier start.
        if warning := FALL_BACK.search(whole.decode(errors="replace")):
            raise NotPassed(warning[1])
        if status != 0 and self.is_late():
            raise NotPassed(f"the time ran out. {last_line(printed)}", TIMEOUT, status)
        if status != 0:
            causes = re.findall(r"(?m)^(?:(?:error:|failed |missing |test result:|thread .* panicked).*)", printed)
            ending = f"signal {-status}" if status < 0 else f"status {status}"
            raise NotPassed("\n".join([f"it ended with {ending}", *(causes or [last_line(printed)])]), FAILED, status)
        return printed


@dataclass(frozen=True)
class Check:
    name: str
    perform: Callable[[Commands], str]
    """Returns the finding, or raises `NotPassed`."""
    seconds: float
    """The most that it may take."""


@dataclass(frozen=True)
class Plan:
    first: list[Check]
    """These have the machine to themselves, one after another."""
    lanes: list[list[Check]]
    """Then the lanes run side by side, each with its checks in order."""
    beside: list[Check]
    """These run beside the lanes, and after them until the last stage needs the machine."""
    last: list[Check]
    """Like the first."""

    def names(self) -> list[str]:
        return [check.name for checks in (self.first, *self.lanes, self.beside, self.last) for check in checks]

    def only(self, is_wanted: Callable[[str], bool]) -> "Plan":
        def kept(checks: list[Check]) -> list[Check]:
            return [check for check in checks if is_wanted(check.name)]

        return Plan(kept(self.first), list(map(kept, self.lanes)), kept(self.beside), kept(self.last))


class Runner:
    """Carries out a plan, and keeps each check's status and finding in the state file of `folder`."""

    def __init__(self, plan: Plan, folder: Path, seconds: float, title: str) -> None:
        self.plan, self.folder, self.seconds, self.title = plan, folder, seconds, title
        self.grace = min(GRACE_SECONDS, seconds / 10)
        self.deadline = time.monotonic() + seconds - self.grace
        self.lock, self.changed, self.stop, self.make_way = Lock(), Event(), Event(), Event()
        self.checks: dict[str, list[str]] = {}
        if (folder / STATE).exists():
            earlier = json.loads((folder / STATE).read_text())["checks"]
            self.checks = {name: row for name, row in earlier.items() if row[0] not in (RUNNING, WAITING, SKIPPED)}
        (folder / "logs").mkdir(exist_ok=True)
        for name in plan.names():
            self.record(name, WAITING)

    def record(self, name: str, status: str, finding: str = "") -> None:
        with self.lock:
            self.checks[name] = [status, finding]
            replace(self.folder / STATE, json.dumps({"title": self.title, "checks": self.checks}).encode())
        self.changed.set()

    def in_turn(self, checks: list[Check], stop: Event) -> None:
        for check in checks:
            log, start = log_of(self.folder, check.name), time.monotonic()
            log.touch()
            self.record(check.name, RUNNING)
            commands = Commands(log, min(self.deadline, start + check.seconds), self.grace, stop)
            try:
                status, finding = OK, check.perform(commands)
            except NotPassed as verdict:
                status, finding = verdict.status, str(verdict)
            except Exception:  # noqa: BLE001
                status, finding = FAILED, traceback.format_exc()
            self.record(check.name, status, f"{finding.strip()} ({time.monotonic() - start:.0f} s)")

    def stages(self) -> None:
        plan = self.plan
        self.in_turn(plan.first, self.stop)
        with ThreadPoolExecutor(len(plan.lanes) + len(plan.beside)) as threads:
            lanes = [threads.submit(self.in_turn, lane, self.stop) for lane in plan.lanes]
            beside = [threads.submit(self.in_turn, [check], self.make_way) for check in plan.beside]
            wait(lanes)
            wait(beside, self.deadline - LAST_STAGE_SHARE * self.seconds * bool(plan.last) - time.monotonic())
            self.make_way.set()
        self.in_turn(plan.last, self.stop)

    def run(self, out: Path) -> None:
        """Keeps the results in `out` up to date until the plan ends. SIGTERM ends it early, with its runs saved."""

        def end_early(*_: object) -> None:
            self.stop.set()
            self.make_way.set()

        signal.signal(signal.SIGTERM, end_early)
        stages = Thread(target=self.stages)
        stages.start()
        is_running, due = True, 0.0
        while is_running:
            stages.join(1)
            is_running = stages.is_alive()
            if self.changed.is_set() or time.monotonic() > due or not is_running:
                self.changed.clear()
                due = time.monotonic() + PUBLISH_EVERY_SECONDS
                try:
                    publish(self.folder, out, is_running)
                except OSError:
                    # `wait` can still collect into another folder.
                    traceback.print_exc()
