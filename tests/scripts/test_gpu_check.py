"""scripts/gpu-check: the real kit on the CPU and on the mock GPU, and a kit of shell scripts that fail and hang."""

import io
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from srex_gpu_results import publish
from srex_gpu_runner import GRACE_SECONDS, Commands, NotPassed

KIT = Path(os.environ["SREX_KIT"])
# `train` takes until it is told to stop, or for Freeway and Montezuma's Revenge ends at once with the score $SCORE.
FAKE_SREX = r"""#!/bin/bash
case "$1 $2" in
doctor*) eval "${DOCTOR:-echo 'ok       GPU       fake'}" ;;
"bench train") echo 'error: no good'; exit 1 ;;
"bench env") echo '{"frames_per_second": 1234, "threads": 2}' ;;
"bench save") echo 'not JSON' ;;
train*)
    mkdir -p "${!#}"
    printf 'frames,score,seconds\n10,%s,1\n20,' "${SCORE:-0}" >"${!#}/episodes.csv"
    [[ $* == *--game* && -n $SCORE ]] && exit
    trap 'exit 75' TERM
    sleep 300 & wait ;;
esac
"""


class Machine:
    """One with no Rust, no network and no cache of srex's, whose Python has only NumPy."""

    def __init__(self, folder, kit):
        self.folder, self.kit, self.outs = folder, kit, 0
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
        for package in Path(np.__file__).parents[1].glob("numpy*"):
            (next(folder.glob("venv/lib/*/site-packages")) / package.name).symlink_to(package)
        self.variables = {
            "PATH": f"{folder}/venv/bin:/usr/bin:/bin",
            "HOME": folder,
            "LIBTORCH": os.environ["LIBTORCH"],
        }

    def command(self, *arguments, **variables):
        """Each command gets a new output folder, and the last one's is removed."""
        self.outs += 1
        self.out = self.folder / f"out {self.outs}"
        shutil.rmtree(self.folder / f"out {self.outs - 1}", ignore_errors=True)
        command = [ROOT / "scripts/gpu-check", *arguments, "--out", self.out]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(command, env=self.variables | variables, start_new_session=True, **pipes) as process:
            self.said = process.communicate()[0]
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
        return process.returncode

    def start(self, *arguments, minutes="9", **variables):
        assert self.command("start", "--kit", self.kit, "--minutes", minutes, *arguments, **variables) == 0, self.said
        self.process = int(re.search(r"kill (\d+)", self.said)[1])

    def wait_until(self, words):
        while self.command("wait", "--minutes", "0.003") == 75 and words not in self.said:
            pass
        assert words in self.said

    def statuses(self):
        rows = re.findall(r"(?m)^(ok|FAILED|TIMEOUT|skipped|running|waiting) +(\S+)", self.summary())
        return {name: status for status, name in rows}

    def summary(self):
        assert sorted(os.listdir(self.out)) == ["gpu-check.txt", "gpu-check.zip"]
        return (self.out / "gpu-check.txt").read_text()

    def log(self, check):
        return zipfile.Path(self.out / "gpu-check.zip", f"logs/{check}.log").read_text()


@pytest.fixture
def fake(tmp_path):
    with tarfile.open(tmp_path / "kit.tar.gz", "w:gz") as kit:
        programs = {"srex": FAKE_SREX, "srex_actor": "#!/bin/sh\necho 'test result: ok. 0 passed'"}
        for name, text in programs.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            kit.addfile(member, io.BytesIO(text.encode()))
    return Machine(tmp_path, tmp_path / "kit.tar.gz")


def test_the_whole_plan_runs_from_the_kit_alone_and_report_reads_its_archive(tmp_path):
    with tarfile.open(KIT) as kit:
        extensions = re.findall(r"_ale_py\.cpython-(\d+)", " ".join(kit.getnames()))
    assert KIT.stat().st_size < 40e6 and sorted(extensions) == ["310", "311", "312", "313", "314"]
    machine = Machine(tmp_path, KIT)
    machine.start("--rehearse", "--device", "cpu", "--cores", "7", minutes="20")
    assert machine.command("wait", "--minutes", "20") == 0, machine.said
    passed = [name for name, status in machine.statuses().items() if status == "ok"]
    assert passed == [
        *("doctor", "speed", "emulator", "montezuma", "freeway", "continuation"),
        *("small-cpu+sr-cells-seed0", "small-explorer-seed0", "peers-env-all", "update", "saving"),
    ]
    assert re.search(r"tests-actor +3 tests need a GPU", machine.summary())
    shutil.unpack_archive(machine.out / "gpu-check.zip", tmp_path / "results")
    report = [tmp_path / "srex-gpu-check/kit/srex", "report", tmp_path / "results/runs", "--json"]
    printed = subprocess.run(report, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert all(words in printed for words in ("freeway", "montezuma_revenge", "sr-cells", "explorer")), printed


@pytest.mark.parametrize(
    ("broken", "check", "words"),
    [
        ("", "speed", r"ok +speed +fast trains at [\d,]+ frames/s on cuda:0"),
        ("", "tests-actor", r"ok +tests-actor +3 tests passed"),
        ("capture", "speed", r"FAILED +speed .*\n.*without CUDA graphs"),
        ("kernels", "montezuma", r"FAILED +montezuma .*\n.*without fused kernels.*\n.*It scores"),
    ],
)
def test_on_the_mock_gpu_only_the_tuned_path_passes(tmp_path, broken, check, words):
    script = (
        '"$0" start --kit "$1" --work work --out first --minutes 9 --rehearse "$2" && "$0" wait --work work --out out'
    )
    command = [ROOT / "tests/mock-cuda/run", "sh", "-c", script, ROOT / "scripts/gpu-check", KIT, check]
    variables = os.environ | {"MOCK_CUDA_BREAK": broken, "CUDA_VISIBLE_DEVICES": "0", "SREX_CACHE": "none"}
    done = subprocess.run(command, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, text=True, check=False)
    assert done.returncode == bool(broken) and re.search(words, done.stdout), done.stdout
    assert (tmp_path / "first/gpu-check.txt").read_text() == (tmp_path / "out/gpu-check.txt").read_text()


def test_a_hang_or_a_failure_keeps_its_output_and_stops_nothing_else(fake):
    hang = "echo before the hang; trap '' TERM; sleep 300 & echo $! >~/child; wait"
    checks = ["doctor", "speed", "emulator", "montezuma", "freeway", "tests", "saving", "eager"]
    fake.start("--check-minutes", "0.03", *checks, minutes="0.4", DOCTOR=hang, SCORE="30")
    assert fake.command("wait") == 1
    assert fake.statuses() == {
        "doctor": "TIMEOUT",
        "speed": "FAILED",
        "emulator": "ok",
        "montezuma": "FAILED",
        "freeway": "ok",
        **dict.fromkeys(["tests-compute", "tests-actor", "tests-learner", "saving"], "FAILED"),
        "eager": "skipped",
    }
    assert "before the hang" in fake.log("doctor") and "error: no good" in fake.log("speed")
    assert all(words in fake.summary() for words in ("error: no good", "1,234 frames/s", "scores 30.0", "bar is 400"))
    status = Path("/proc", (fake.folder / "child").read_text().strip(), "status")
    assert not status.exists() or "zombie" in status.read_text()


def test_a_plan_ends_in_its_time_with_what_its_runs_have_reached(fake):
    start = time.monotonic()
    fake.start("--cores", "8", "--small", "cpu+cts", "--rehearse", "montezuma", "small", "update", minutes="0.2")
    assert fake.command("wait") == 1 and 10 < time.monotonic() - start < 60
    small = dict.fromkeys(["small-cpu+cts-seed0", "small-cpu+cts-seed1"], "ok")
    assert fake.statuses() == {"montezuma": "TIMEOUT", **small, "update": "TIMEOUT"}
    assert "--seed 1 --device=cpu" in fake.log("small-cpu+cts-seed1") and "threads=1" in fake.log("small-cpu+cts-seed1")
    assert zipfile.Path(fake.out / "gpu-check.zip", "runs/gpu/fast/montezuma_revenge/episodes.csv").read_text() == (
        "frames,score,seconds\n10,0,1\n"
    )


def test_a_run_that_is_stopped_just_as_its_time_ends_may_still_save(tmp_path):
    # Its `timeout` is held up, as on a busy machine, so that all that is due by then reaches it at once.
    run = "trap 'sleep 0.2; exit 75' TERM; sleep 0.1; kill -STOP $PPID; sleep 4; kill -CONT $PPID; sleep 300 & wait"
    stop = threading.Event()
    threading.Timer(3, stop.set).start()
    with pytest.raises(NotPassed) as verdict:
        Commands(tmp_path / "log", time.monotonic() + 3, GRACE_SECONDS, stop).run("bash", "-c", run)
    assert verdict.value.exit_status == 75


def test_the_small_agents_make_way_for_the_last_stage(fake):
    fake.start("--cores", "6", "--rehearse", "small", "saving", minutes="0.25")
    fake.command("wait")
    assert fake.statuses()["small-cpu+sr-cells-seed0"] == "ok" and "not JSON" in fake.log("saving")


def test_a_running_plan_is_collected_and_not_replaced_and_can_be_ended(fake):
    fake.start("doctor", "emulator", DOCTOR="echo so far; sleep 300")
    fake.wait_until("so far")
    assert fake.statuses() == {"doctor": "running", "emulator": "waiting"}
    assert fake.command("start", "--kit", fake.kit, "--minutes", "1") == 1 and f"kill {fake.process}" in fake.said
    os.kill(fake.process, signal.SIGTERM)
    assert fake.command("wait") == 1 and set(fake.statuses().values()) == {"TIMEOUT"}

    fake.start("--continue", "emulator")
    assert fake.command("wait") == 1 and fake.statuses() == {"doctor": "TIMEOUT", "emulator": "ok"}
    fake.start("emulator")
    assert fake.command("wait") == 0 and (fake.folder / "srex-gpu-check/1/logs/doctor.log").exists()


def test_a_killed_plan_fails_with_its_output(fake):
    fake.start("doctor", DOCTOR="echo $$ >~/child; echo so far; exec sleep 300")
    fake.wait_until("so far")
    os.kill(fake.process, signal.SIGKILL)
    assert fake.command("wait") == 1 and "the plan was killed. so far" in fake.summary()
    os.kill(int((fake.folder / "child").read_text()), signal.SIGKILL)


def test_mistakes_are_refused_before_anything_starts(fake):
    (fake.folder / "half").write_bytes(fake.kit.read_bytes()[:40])
    for arguments, words in [
        (["wait"], "no plan was started"),
        (["start", "--minutes", "1", "--kit", fake.kit, "doktor"], "no check called doktor"),
        (["start", "--minutes", "1", "--kit", fake.folder / "none"], "gpu-check prepare"),
        (["start", "--minutes", "1", "--kit", fake.folder / "half"], "is damaged"),
    ]:
        assert fake.command(*arguments) == 1 and words in fake.said and not fake.out.exists(), fake.said


def test_the_archive_stays_under_16_mb_and_names_what_it_leaves_out(tmp_path):
    noise = random.Random(0).randbytes(6_000_000) + b"\n"
    files = {f"runs/{run}/episodes.csv": noise for run in ("cpu/a/seed0", "cpu/a/seed1", "gpu/fast/venture")}
    files["logs/long.log"] = b"first" + noise + b"last"
    files["state.json"] = json.dumps({"title": "", "checks": {"long": ["ok", "x" * 20_000_000]}}).encode()
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    publish(tmp_path, tmp_path / "out", is_running=False)
    assert all(file.stat().st_size < 16e6 for file in (tmp_path / "out").iterdir())
    with zipfile.ZipFile(tmp_path / "out/gpu-check.zip") as archive:
        assert archive.read("runs/gpu/fast/venture/episodes.csv") == noise
        assert archive.read("logs/long.log").startswith(b"first") and archive.read("logs/long.log").endswith(b"last")
        assert re.findall(r"no room for .*/runs/(.*)/", archive.read("gpu-check.txt").decode()) == ["cpu/a/seed1"]
