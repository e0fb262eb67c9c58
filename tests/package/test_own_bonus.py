"""What a user's bonus sees and logs, and how a run knows which one it has."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_equal
from safetensors.numpy import load
from support import TINY, command, scalars, train, weights

import srex

MODULE = """
class Constant:
    def __init__(self, size=1.0, word="", seed=None):
        self.size, self.word, self.seed, self.calls = size, word, seed, 0

    def __call__(self, step):
        self.calls += 1
        step.log(f"constant/{self.word}-{self.seed}", self.size)
        return step.done * 0 + self.size + self.calls % 7 / 1000

    def state_dict(self):
        return self.calls

    def load_state_dict(self, calls):
        self.calls = calls
"""


@pytest.fixture
def constant(monkeypatch):
    """The class in `code/mine.py`."""
    Path("code").mkdir()
    Path("code/mine.py").write_text(MODULE)
    monkeypatch.syspath_prepend("code")
    return __import__("mine").Constant


def test_a_step_says_all_that_happened():
    steps = []
    settings = {"env.sticky": 0, "env.max_episode_frames": 1200, "replay.capacity": 2000}
    train("run", lambda step: steps.append(step) or step.done, settings, game="ms_pacman", frames=5000)
    envs = srex.VectorEnv("ms_pacman", 4, full_action_space=True, frameskip=5, noop_max=0, use_fire_reset=False)
    before = envs.reset()[0]
    for step in steps[:240]:
        after, *_, info = envs.step(step.actions)
        assert_equal(
            (step.previous_frames, step.rewards, step.lives), (before[:, -1], info["game_reward"], info["lives"])
        )
        before = after
    assert max(step.rewards.max() for step in steps) == 10 and steps[239].lives.min() < 3
    assert [number for number, step in enumerate(steps) if step.first.all()] == [0, 240]
    assert steps[239].truncated.all() and not any(step.terminated.any() for step in steps)
    assert [steps[number].frame_count for number in (0, 50, 51, 299)] == [0, 0, 20, 4980]


def test_the_features_are_the_agents_and_reading_them_changes_nothing():
    steps = []
    train("read", lambda step: steps.append(step) or step.features[:, 0] * 0, frames=400)
    train("unread", lambda step: steps.append(step) or np.zeros(4), frames=400)
    assert_equal(load(weights("read")), load(weights("unread")))
    states = np.stack([step.previous_frames for step in steps[66:70]], 1)
    assert_allclose(steps[69].features, srex.load_agent("read").phi(torch.from_numpy(states)).detach(), atol=1e-5)
    with pytest.raises(RuntimeError, match="only while the bonus is called"):
        _ = steps[-1].features


def test_a_bonus_logs_means_beside_the_runs_own():
    def bonus(step):
        step.log("mine/three", torch.tensor([2.0, 4.0], requires_grad=True))
        step.log("bonus/mean", 7)
        step.log("loss/mine", float("nan"))
        return np.ones(4)

    train("run", bonus)
    logged = scalars("run")
    assert [{value for _, value in logged[tag]} for tag in ("mine/three", "bonus/mean", "python/bonus/mean")] == [
        {3},
        {1},
        {7},
    ]
    assert np.isnan(logged["loss/mine"][0][1])


def test_a_run_is_not_continued_with_other_settings(constant):
    train("run", constant(size=2, word="3"), frames=100)
    assert 'size = 2\nword = "3"' in Path("run/config.toml").read_text()
    with pytest.raises(ValueError, match="started with bonus.python.args.size = 2, not 2.5"):
        train("run", constant(size=2.5, word="3"), frames=200)
    assert train("run", constant(size=2, word="3"), frames=200).finished
    srex.train(fork="run", run_dir="fork", bonus="mine:Constant", frames=300)
    assert srex.load_agent("fork").config["bonus"]["python"] == {"code": "mine:Constant", "added": 0, "name": ""}
    with pytest.raises(ValueError, match="for a bonus that srex makes"):
        train("other", constant(), {"bonus.python.args.size": 2})


def test_a_run_that_recorded_only_the_name_of_its_bonus_goes_on(constant):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/run-3-python", "run")
    with pytest.raises(ValueError, match="bonus.python.code"):
        srex.train(run_dir="run", bonus=lambda step: step.done, frames=200)
    bonus = constant(size=2)
    assert srex.train(run_dir="run", bonus=bonus, frames=200).finished and bonus.calls == 60


def test_a_named_bonus_is_the_same_from_python_and_from_the_command(constant):
    train("object", constant(0.5, "Wide", 3), seed=3)
    settings = {"bonus.python.args.size": 0.5, "bonus.python.args.word": "Wide"}
    train("named", "mine:Constant", settings, seed=3)
    sets = [f"--set={key}={value}" for key, value in (TINY | settings | {"bonus.beta": 0.5}).items()]
    flags = ["train", "--run-dir=run", "--bonus=mine:Constant", "--bonus-folder=code"]
    command(*flags, "--config=smoke+mmc", "--game=freeway", "--seed=3", "--frames=500", *sets)
    with pytest.raises(ValueError, match="name it: --bonus mine:Constant"):
        srex.train(run_dir="run", frames=1600)
    command(*flags, "--frames=1600")
    assert weights("run") == weights("named")
    assert_equal(load(weights("run")), load(weights("object")))
    assert "constant/Wide-3" in scalars("run")
    with pytest.raises(TypeError, match="sise"):
        train("typo", "mine:Constant", {"bonus.python.args.sise": 1})
    assert not Path("typo").exists()


@pytest.mark.filterwarnings("ignore:the checkpoint has no state")
def test_settings_that_are_not_finite_reach_the_bonus_and_are_read_back(monkeypatch):
    Path("spy.py").write_text("seen = {}\ndef bonus(step, **args):\n    seen.update(args)\n    return step.done\n")
    monkeypatch.syspath_prepend(".")
    args = {"clip": np.inf, "low": -np.inf, "none": np.nan, "word": 'inf "NaN"', "all": [1, 2.0, [np.inf, np.nan]]}
    settings = {f"bonus.python.args.{name}": value for name, value in args.items()}
    for frames in (400, 800):
        assert train("runs/a", "spy:bonus", settings | {"env.max_episode_frames": 50}, frames=frames).finished
    assert repr(sorted(__import__("spy").seen.items())) == repr(sorted(args.items()))
    assert_equal(srex.load_agent("runs/a").config["bonus"]["python"]["args"], args)
    train("runs/b", "spy:bonus", settings | {"env.max_episode_frames": 50, "bonus.python.args.clip": 1.0}, frames=800)
    runs = srex.load_runs("runs")
    assert set(runs["bonus.python.args.clip"]) == {1, np.inf} and "bonus.python.args.none" not in runs
    with pytest.raises(ValueError, match="a setting of the bonus is None"):
        train("runs/c", "spy:bonus", {"bonus.python.args.clip": None})


@pytest.mark.parametrize("agent", ["counts", "sr"])
def test_it_is_added_to_a_built_in_bonus(constant, agent):
    # With every action random, both runs play alike. The SR's bonus also needs its weights to stay as they are.
    settings = {"actor.epsilon_end": 1, "learner.target_every_steps": 10000, "bonus.beta": 0.5}
    train("alone", None, settings, config=f"smoke+{agent}")
    for folder, frames in [("added", 1600), ("continued", 700), ("continued", 1600)]:
        train(folder, constant(8), settings | {"bonus.python.added": 0.25}, config=f"smoke+{agent}", frames=frames)
    alone, added = (np.array(scalars(run)["bonus/mean"])[:, 1] for run in ("alone", "added"))
    assert_allclose(added - alone, 2, atol=0.002)
    assert alone.min() > 0 and weights("added") == weights("continued")
    with pytest.raises(ValueError, match="no built-in bonus to add to"):
        train("none", constant(), {"bonus.python.added": 1, "bonus.beta": 0})


@pytest.mark.parametrize("flags", [[], ["--slurm"]])
def test_a_sweep_names_it_with_its_settings_in_the_grid(constant, flags, monkeypatch):
    # These stand in for Slurm. Each task of the array is run at once.
    tasks = "cat >job; for k in 0 1 2; do SLURM_ARRAY_TASK_ID=$k bash job; done; echo 7"
    for program, script in {"sbatch": tasks, "squeue": "", "scontrol": ""}.items():
        Path(program).write_text(f"#!/bin/bash\n{script}\n")
        Path(program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:/usr/bin:/bin")
    sets = "".join(f"{key} = {value}\n" for key, value in TINY.items())
    grid = "bonus.kind = ['python', 'counts']\nbonus.python.args.size = [1, 0.25]"
    head = "configs = ['smoke+mmc']\nframes = 1100\nbonus = 'mine:Constant'"
    Path("code/sweep.toml").write_text(f"{head}\n[set]\nbonus.beta = 1\n{sets}[grid]\n{grid}")
    command("sweep", "code/sweep.toml", "--out=it's", *flags)
    runs = srex.load_runs("it's")
    assert set(zip(runs["bonus.kind"], runs["bonus.python.args.size"])) == {
        ("counts", None),
        ("python", 1),
        ("python", 0.25),
    }
    for run, size in set(zip(runs["run"], runs["bonus.python.args.size"])):
        assert size is None or scalars(run)["constant/-0"][0][1] == size
