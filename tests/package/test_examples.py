"""The examples and the manual's code run at smoke size."""

import math
import re
import runpy
import subprocess
import sys

from numpy.testing import assert_equal
from safetensors.numpy import load
from support import ROOT, TINY, page_code, scalars, weights

import srex


def run_example(name, arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, *arguments.split()])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_ppo(monkeypatch, capsys):
    run_example("ppo.py", "--envs 1 --steps 256 --bonus counts", monkeypatch)
    loss, score = re.search(r"step 256, loss (\S+), score (\S+)\n", capsys.readouterr().out).groups()
    assert math.isfinite(float(loss)) and float(score) >= 0


def test_the_count_bonus(monkeypatch, capsys):
    run_example("count_bonus.py", "--config cpu+mmc+smoke", monkeypatch)
    assert int(re.fullmatch(r"(\d+) cells in 2400 frames\n", capsys.readouterr().out)[1]) > 1


def test_icm_logs_and_continues_exactly(monkeypatch):
    run_example("icm.py", "--config cpu+mmc+smoke --run-dir whole", monkeypatch)
    losses = [value for _, value in scalars("whole")["icm/inverse_loss"]]
    assert len(set(losses)) > 1 and max(losses) < 2 * math.log(18)
    assert len((ROOT / "examples/icm.py").read_text().splitlines()) < 80
    monkeypatch.syspath_prepend(ROOT / "examples")
    for frames in (500, 2400):
        srex.train(
            config="cpu+mmc+smoke",
            game="venture",
            run_dir="run",
            bonus="icm:ICM",
            frames=frames,
            set={"bonus.beta": 0.01},
        )
    assert_equal(load(weights("run")), load(weights("whole")))


def test_the_sr_norm(monkeypatch, capsys):
    srex.train(config="smoke", run_dir="run", frames=400, set=TINY)
    run_example("sr_norm.py", "run --steps 30", monkeypatch)
    line = r"160 states\..*\n(?: +[\d.]+){2}(?: +-){3} +visits (\S+) +lives \S+ +run\n"
    assert -1 <= float(re.fullmatch(line, capsys.readouterr().out)[1]) <= 1


def test_the_contrast_of_bonuses(monkeypatch, capsys):
    weights = ROOT / "checkpoints" / "montezuma_revenge-explorer.safetensors"
    command = [sys.executable, "-m", "srex", "eval", weights, "--episodes", "12", "--trace", "traces/"]
    subprocess.run(command, check=True)
    run_example("bonus_contrast.py", "traces", monkeypatch)
    ratios = {line[23:]: float(line.split()[2]) for line in capsys.readouterr().out.splitlines()[1:]}
    assert len(ratios) == 4 and ratios["counts"] > 1.5


def test_the_python_page(monkeypatch):
    train = srex.train

    def train_briefly(**arguments):
        smaller = {"config": [arguments["config"], "smoke"], "frames": 400, "set": arguments["set"] | TINY}
        return train(**arguments | smaller)

    monkeypatch.setattr(srex, "train", train_briefly)
    page = {}
    for code in page_code("python.md"):
        exec(code.replace("10_000_000", "0"), page)  # noqa: S102
    assert page["observations"].shape == (64, 4, 84, 84) and page["run"].finished
