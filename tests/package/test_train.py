"""`srex.train`, with and without a bonus."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_equal
from safetensors.numpy import load_file
from support import TINY, command, scalars, train, weights

import srex


class Motion:
    """Its rewards depend on all that it has seen. `calls` maps the number of a call to what happens in it."""

    def __init__(self, calls=None):
        self.mean, self.count, self.calls = torch.zeros(4, 84, 84), 0, calls or {}

    def __call__(self, step):
        self.count += 1
        if self.count in self.calls and (result := self.calls[self.count]()) is not None:
            return result
        change = torch.from_numpy(step.frames) - self.mean
        self.mean += change / self.count
        return change.abs().mean((1, 2)).requires_grad_() / 10

    def state_dict(self):
        return {"mean": self.mean, "count": self.count}

    def load_state_dict(self, state):
        self.mean, self.count = state["mean"], state["count"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return weights(train(tmp_path_factory.mktemp("unbroken"), Motion()).run_dir)


def test_it_is_the_run_of_the_command(capsys):
    result = train(None, seed=3, settings={"checkpoint.milestones": (400, "1k"), "learner.double_q": True})
    assert result == srex.TrainResult(Path("checkpoints/freeway-smoke+mmc-seed3"), 1600, True, 0)
    assert "Trained for 1600 frames" in capsys.readouterr().err
    sets = TINY | {"checkpoint.milestones": "[400, 1000]", "learner.double_q": "true"}
    flags = ["--config=smoke+mmc", "--game=freeway", "--frames=1600", "--seed=3", "--device=cpu", "--run-dir=run"]
    command("train", *flags, *(f"--set={key}={value}" for key, value in sets.items()))
    assert weights(result.run_dir) == weights("run")
    assert sorted(os.listdir(result.run_dir)) == sorted(os.listdir("run"))
    assert srex.train(run_dir="run") == srex.TrainResult(Path("run"), 1600, True, 0)


def test_the_callback_sees_each_point_of_the_log_and_the_result_has_the_score():
    points, settings = [], {"env.max_episode_frames": 400, "log.every_frames": 100}
    result = train("run", lambda step: step.log("mine", 3) or step.done, settings, game="qbert", callback=points.append)
    logged = {tag: values for tag, values in scalars("run").items() if not tag.startswith("episode/")}
    assert {"mine", "loss/td", "actor/epsilon"} < logged.keys()
    for tag, values in logged.items():
        assert [(it.frames, np.float32(it.metrics[tag])) for it in points if tag in it.metrics] == values
    episodes = np.genfromtxt("run/episodes.csv", delimiter=",", names=True)
    ended = [episodes["score"][episodes["frames"] <= point.frames] for point in points]
    assert [point.score for point in points] == [scores.mean() if len(scores) else None for scores in ended]
    assert points[0].score is None and result.score == points[-1].score > 0

    Path("run/episodes.csv").write_text("mine")
    assert srex.train(run_dir="run") == result
    assert train("short", frames=20).score is None


def test_a_callback_that_says_false_or_raises_saves_the_run(unbroken):
    stopped = train("run", Motion(), {"checkpoint.every_frames": 0}, callback=lambda it: np.int64(it.frames) < 400)
    assert (stopped.frames, stopped.finished) == (400, False)
    with pytest.raises(ZeroDivisionError):
        train("run", Motion(), {"checkpoint.every_frames": 0}, callback=lambda it: 1 / (1200 - it.frames))
    assert json.loads(Path("run/status.json").read_text())["frames"] == 1200
    assert train("run", Motion(), callback=lambda it: False).finished and weights("run") == unbroken
    with pytest.raises(TypeError, match="callback is 3"):
        train("run", callback=3)


def test_a_quiet_run_prints_only_warnings_and_settings_may_be_nested(capfd):
    nested = {
        "learner": {"gamma": 0.5},
        "bonus": {"beta": 0, "python.name": "still"},
        "checkpoint": {"milestones": [5]},
    }
    train("run", Motion(), nested, frames=20, quiet=True)
    assert [line[:25] for line in "".join(capfd.readouterr()).splitlines()] == ["warning: bonus.beta is 0,"]
    config = srex.load_agent("run").config
    assert (config["learner"]["gamma"], config["bonus"]["python"]["name"]) == (0.5, "still")
    assert config["checkpoint"]["milestones"] == [5]
    with pytest.raises(ValueError, match='no setting is called "learner.gama"'):
        train("other", None, {"learner": {"gama": 0.5}}, quiet=True)
    with pytest.raises(RuntimeError, match="(?s)diverged.*Its last notices:\nTraining"):
        train("other", None, {"learner": {"learning_rate": 1e30}}, quiet=True)


def test_a_bonus_sees_each_step_and_its_rewards_are_learned_from():
    steps = []
    train("run", lambda step: steps.append(step) or [0, 0.25, 0.5, 1], {"env.sticky": 0}, game="pong")
    # Four emulators play 50 steps of warm-up and 1600 frames, at 5 frames a step and 50 steps an episode.
    assert [number for number, step in enumerate(steps, 1) if step.done.all()] == [50, 100] and len(steps) == 130
    arguments = {"full_action_space": True, "frameskip": 5, "noop_max": 0, "use_fire_reset": False}
    envs = srex.VectorEnv("pong", 4, **arguments)
    envs.reset()
    for step in steps[50:100]:
        assert_equal((envs.step(step.actions)[0][:, -1], envs.get_ram()), (step.frames, step.ram))
    with open("run/episodes.csv") as file:
        assert [float(row["bonus_return"]) for row in csv.DictReader(file)] == [0, 6.25, 12.5, 25]

    train("zero", lambda step: np.zeros(4), {"env.sticky": 0}, game="pong")
    train("none", None, {"env.sticky": 0}, game="pong")
    with_bonus, zero, none = (load_file(f"{run}/weights.safetensors") for run in ("run", "zero", "none"))
    assert_equal(zero, none)
    assert not np.array_equal(with_bonus["q.weight"], none["q.weight"])


def test_ctrl_c_saves_and_the_run_continues_exactly(unbroken):
    def interrupt():
        signal.raise_signal(signal.SIGINT)
        time.sleep(0.05)

    stopped = Motion({77: interrupt})
    with pytest.raises(KeyboardInterrupt):
        train("run", stopped)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    continued = Motion({77: pytest.fail})
    assert stopped.count == 77 and train("run", continued).finished
    assert weights("run") == unbroken


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        (lambda: 1 / 0, ZeroDivisionError, "division"),
        (lambda: [0, 0, np.nan, 0], ValueError, "nan for emulator 2"),
        (lambda: [0, 1e39, 0, 0], ValueError, "for emulator 1"),
        (lambda: np.zeros((4, 1)), ValueError, r"shape \(4, 1\), but it must return 4 numbers"),
    ],
)
def test_a_fault_of_the_bonus_is_raised_and_the_last_checkpoint_is_good(unbroken, fault, error, words):
    with pytest.raises(error, match=words):
        train("run", Motion({100: fault}))
    train("run", Motion({90: pytest.fail}))
    assert weights("run") == unbroken


def test_a_run_is_continued_only_with_a_bonus_like_its_own():
    stopped = train("run", Motion(), time_limit="0")
    assert not stopped.finished
    with pytest.raises(ValueError, match="written in Python"):
        srex.train(run_dir="run")
    with pytest.raises(ValueError, match='started with bonus.python.code = "Motion", not "lambda-'):
        train("run", lambda step: step.done)
    with pytest.raises(TypeError, match="no load_state_dict"):
        train("run", type("Motion", (), {"__call__": lambda self, step: step.done})())
    train("stateless", lambda step: step.done, frames=100)
    with pytest.warns(UserWarning, match="no state of the bonus"):
        train("stateless", lambda step: step.done, frames=200)
    assert b'"mean"' in command("eval", "stateless", "--episodes=1", "--json")


def test_wrong_arguments_are_exceptions_with_the_commands_words(capsys):
    for arguments, words in [({"game": "frewey"}, "Did you mean freeway"), ({"frames": "lots"}, "lots")]:
        with pytest.raises(ValueError, match=words):
            train("run", **arguments)
    with pytest.raises(RuntimeError, match="cannot read the weights file"):
        train("run", init="missing")
    with pytest.raises(TypeError, match="an instance"):
        train("run", Motion)
    assert not os.listdir()
    train("run", Motion(), {"bonus.beta": 0}, frames=20)
    assert "warning: bonus.beta is 0" in capsys.readouterr().err


def test_a_bonus_that_nothing_would_weigh_is_refused():
    with pytest.raises(ValueError, match=r"bonus.beta is 0 in cpu\+mmc, so the bonus would have no effect"):
        srex.train(config="cpu+mmc", bonus=Motion(), run_dir="run")
    assert not os.listdir()
    train("run", Motion(), {"bonus.beta": 0}, frames=20)
    assert srex.train(run_dir="run", bonus=Motion(), frames=40).frames == 40


def test_each_bonus_has_a_row_under_its_own_name():
    def ends(step, scale):
        return scale * step.done

    bonuses = [Motion(), Motion(), partial(ends, scale=2), lambda step: step.done, lambda step: ~step.done]
    for seed, bonus in enumerate(bonuses):
        train(f"runs/{seed}", bonus, seed=seed, frames=1000)
    train("runs/named", Motion(), {"bonus.python.name": "still"}, frames=1000)
    rows = json.loads(command("report", "runs", "--json"))["rows"]
    names = [(row["config"].removeprefix("smoke+mmc bonus=").split("-")[0], row["seeds"]) for row in rows]
    assert names == [("Motion", 2), ("ends(scale:2)", 1), ("lambda", 1), ("lambda", 1), ("still", 1)]
    command("eval", "runs/0", "--episodes=1", "--trace=trace.safetensors")
    assert "bonus" not in load_file("trace.safetensors")


class Exact(Motion):
    """Its state has an object that is not plain data, from its first step on."""

    def state_dict(self):
        return super().state_dict() | {"share": Fraction(1, self.count) if self.count else None}


def test_a_state_that_is_not_plain_data_needs_trust():
    used = Exact()
    used.count = 1
    for folder, bonus in [("at once", used), ("at the first step", Exact())]:
        with pytest.raises(TypeError, match="state_dict holds fractions.Fraction"):
            train(folder, bonus)
        assert bonus.count == 1
    assert not Path("at once").exists()
    train("run", Exact(), frames=100, trusted=True)
    for folder, arguments in [("run", {}), ("fork", {"fork": "run"})]:
        with pytest.raises(ValueError, match="holds fractions.Fraction.*\n.*trusted=True"):
            train(folder, Exact(), frames=200, **arguments)
    bonus = Exact({1: pytest.fail})
    assert train("run", bonus, frames=200, trusted=True).finished and bonus.count == 60


def test_the_callers_torch_keeps_its_threads_and_settings():
    def settings():
        return (
            torch.get_num_threads(),
            torch.backends.cudnn.allow_tf32,
            torch.get_rng_state().tolist(),
            dict(os.environ),
        )

    torch.set_num_threads(2)
    before, during = settings(), []
    train("run", Motion({60: lambda: during.append(settings())}), frames=400)
    assert [before] == during == [settings()]


def test_it_runs_on_another_thread(unbroken):
    with ThreadPoolExecutor() as threads:
        assert weights(threads.submit(train, "run", Motion()).result().run_dir) == unbroken


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_is_saved_and_does_not_outlive_its_caller(number):
    settings = TINY | {"checkpoint.every_frames": 0}
    script = f"import srex; srex.train(config='smoke', frames='100M', device='cpu', run_dir='run', set={settings})"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as caller:
        next(line for line in caller.stderr if "expected to take" in line)
        caller.send_signal(number)
        assert caller.wait() == -number
    deadline = time.monotonic() + (60 if number == signal.SIGKILL else 0)
    while not Path("run/weights.safetensors").exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)
