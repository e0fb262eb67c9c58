"""The examples and the manual's code run at smoke size."""

import json
import math
import re
import runpy
import subprocess
import sys
from pathlib import Path

import optuna
import pytest
from numpy.testing import assert_equal
from safetensors.numpy import load, load_file
from support import ROOT, TINY, command, page_code, scalars, weights

import srex


def run_example(name, arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, *arguments.split()])
    return runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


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
    arguments = ["eval", "montezuma_revenge-explorer", "--episodes", "12", "--trace", "traces/"]
    subprocess.run([sys.executable, "-m", "srex", *arguments], check=True)
    run_example("bonus_contrast.py", "traces", monkeypatch)
    ratios = {line[23:]: float(line.split()[2]) for line in capsys.readouterr().out.splitlines()[1:]}
    assert len(ratios) == 4 and ratios["counts"] > 1.5


@pytest.mark.filterwarnings("ignore:.*is unfinished")
def test_the_optuna_study_prunes_a_trial_and_keeps_its_run(monkeypatch, capfd):
    # Which of such short trials falls behind is chance, so the second is made to.
    should_prune = optuna.Trial.should_prune
    monkeypatch.setattr(optuna.Trial, "should_prune", lambda trial: should_prune(trial) or trial.number == 1)
    trials = run_example(
        "optuna_study.py", "--config cpu+sr-cells+smoke --game qbert --frames 2400 --trials 2", monkeypatch
    )["study"].trials
    assert [(trial.state.name, trial.last_step < 2400) for trial in trials] == [("COMPLETE", False), ("PRUNED", True)]
    for trial in trials:
        run = f"runs/study/trial-{trial.number}"
        assert json.loads(Path(run, "status.json").read_text())["frames"] == trial.last_step
        assert trial.value == pytest.approx(srex.load_runs(run)["score"].mean())
        assert srex.load_agent(run).config["bonus"]["beta"] == trial.params["beta"]
    assert "Training" not in capfd.readouterr().err
    assert len((ROOT / "examples/optuna_study.py").read_text().splitlines()) < 40


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Minari needs Python 3.11")
@pytest.mark.filterwarnings("ignore:.*None:UserWarning")
def test_minari_takes_the_traces_as_they_are(monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("datasets").absolute()))
    flags = ["--episodes=4", "--epsilon=1", "--set=env.max_episode_frames=2500", "--trace=traces/"]
    played = json.loads(command("eval", "montezuma_revenge-explorer", *flags, "--json"))
    run_example("minari_dataset.py", "traces montezuma/random-v0", monkeypatch)
    dataset = minari.load_dataset("montezuma/random-v0")
    assert [episode.truncations[-1] for episode in dataset] == played["cut_off"] and len(set(played["cut_off"])) == 2
    for episode, path in zip(dataset, sorted(Path("traces").iterdir()), strict=True):
        trace = load_file(path)
        assert_equal(list(episode.observations), [*trace["observation"], trace["final_observation"]])
        assert_equal((episode.actions, episode.rewards), (trace["action"], trace["reward"]))
        assert (episode.terminations | episode.truncations).nonzero()[0].tolist() == [len(episode) - 1]
        assert len(episode.infos["lives"]) == len(episode) + 1
        assert (episode.infos["lives"][-1] == 0) == episode.terminations[-1]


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
