"""What runs and searches leave, as Python reads it."""

import json
import re
from pathlib import Path

import ale_py
import numpy as np
import pytest
from numpy.testing import assert_equal
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support import ROOT, command, train

import srex


def test_runs_are_loaded_as_columns():
    for seed, beta in enumerate([0.1, 0.1, 0.3]):
        train(f"runs/{seed}", None, {"bonus.beta": beta}, config="smoke+counts", game="venture", seed=seed, frames=2000)
    columns, logged = srex.load_runs("runs"), np.genfromtxt("runs/2/episodes.csv", delimiter=",", names=True)
    assert {len(column) for column in columns.values()} == {24} and [key for key in columns if "." in key] == [
        "bonus.beta"
    ]
    own = columns["bonus.beta"] == 0.3
    for name in ("episode", "frames", "score", "rooms_found", "distinct_frames"):
        assert_equal(columns[name][own], logged[name])
    assert set(zip(*(columns[name][own] for name in ("run", "game", "config", "seed")))) == {
        ("runs/2", "venture", "smoke+counts bonus.beta=0.3", 2)
    }

    Path("runs/2/episodes.csv").write_text("episode,frames,score\n1,250,7\n")
    with pytest.warns(UserWarning, match="its log ends at 250"):
        assert np.isnan(srex.load_runs(["runs/2"])["rooms_found"]).tolist() == [True]
    Path("runs/2/episodes.csv").write_text("what?")
    with pytest.raises(ValueError, match="no header"):
        srex.load_runs("runs")


def test_a_reports_figures_are_pdf_files_with_their_font():
    train("run", frames=1100)
    command("report", "run", "--out=report"), command("report", "run", "--out=report")
    pdf = Path("report/freeway-scores.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and re.search(rb"/BaseFont /\w+\+DejaVuSans", pdf) and b"/FontFile2" in pdf
    Path("report/freeway-scores.pdf").write_text("mine")
    with pytest.raises(Exception, match="exit status 1"):
        command("report", "run", "--out=report")
    assert Path("report/freeway-scores.pdf").read_text() == "mine"


@pytest.mark.parametrize(("game", "frames"), [("private_eye", "70k"), ("ms_pacman", "20k"), ("breakout", "20k")])
def test_a_searchs_best_trajectory_replays_in_ale_py_and_from_its_states(game, frames):
    result = json.loads(command("search", f"--game={game}", f"--frames={frames}", "--out=search", "--json"))
    best, trace = json.loads(Path("search/best.json").read_text()), load_file("search/best.safetensors")
    ale = ale_py.ALEInterface()
    ale.setFloat("repeat_action_probability", 0)
    ale.loadROM(ale_py.roms.get_rom_path(best["game"]))
    ale.reset_game()
    rewards = [sum(ale.act(action) for _ in range(best["frame_skip"])) for action in best["actions"]]
    assert sum(rewards) == best["score"] == result["score"] > 0
    assert_equal((trace["action"], trace["reward"]), (best["actions"], rewards))
    assert_equal((trace["final_ram"], trace["final_lives"]), (ale.getRAM(), ale.lives()))
    assert (trace["terminated"].sum(), trace["truncated"].sum()) == (ale.game_over(), not ale.game_over())
    assert ("room" in trace) == (game == "private_eye")
    with safe_open("search/best.safetensors", "numpy") as file:
        metadata = file.metadata()
    protocol = json.loads(metadata.pop("protocol"))
    assert metadata == {"format_version": "1", "game": game, "kind": "trajectory", "seed": "0"}
    assert protocol.keys() == srex.load_agent(ROOT / "tests/fixtures/run-1").config["env"].keys()
    assert (protocol["sticky"], protocol["frame_skip"]) == (0, best["frame_skip"])

    envs = srex.VectorEnv(game, 1, frameskip=best["frame_skip"], full_action_space=True)
    *_, state, end = sorted(Path("search/states").iterdir())
    assert_equal(envs.set_state([state.read_bytes()])[0][0, -1], trace["observation"][int(state.stem)])
    *_, info = [envs.step([action]) for action in best["actions"][int(state.stem) :]][-1]
    assert info["score"] == envs.set_state([end.read_bytes()])[1]["score"] == best["score"]
    assert_equal(envs.get_ram()[0], ale.getRAM())


@pytest.mark.parametrize("cap", [500, 18000])
def test_a_trace_is_complete_and_its_metadata_replays_it(cap):
    save_file({"action": np.zeros(1)}, "trace", {"format_version": "1", "game": "pong"})
    flags = ["--epsilon=1", "--seed=7", "--set=env.sticky=0", f"--set=env.max_episode_frames={cap}"]
    command(
        "eval", ROOT / "tests/fixtures/run-1", "--set=game=montezuma_revenge", "--episodes=1", "--trace=trace", *flags
    )
    with safe_open("trace", "numpy") as file:
        trace, metadata = load_file("trace"), file.metadata()
    env = json.loads(metadata.pop("protocol"))
    assert metadata == {
        "format_version": "1",
        "game": "montezuma_revenge",
        "kind": "policy",
        "seed": "7",
        "epsilon": "1",
    }
    envs = srex.VectorEnv(
        metadata["game"], 1, frameskip=env["frame_skip"], repeat_action_probability=env["sticky"],
        noop_max=env["noop_max"], use_fire_reset=env["fire_reset"], full_action_space=env["actions"] == "full",
        max_num_frames_per_episode=env["max_episode_frames"],
    )  # fmt: skip
    observations, info = envs.reset()
    for step, action in enumerate(trace["action"]):
        ram = envs.get_ram()[0]
        assert [trace[name][step] for name in ("room", "x", "y", "lives")] == [*ram[[3, 42, 43]], info["lives"][0]]
        observations, _, terminated, truncated, info = envs.step([action])
        assert (trace["terminated"][step], trace["truncated"][step]) == (terminated[0], truncated[0])
    assert (truncated[0], terminated[0]) == (cap == 500, cap > 500)
    final = [trace[f"final_{name}"] for name in ("observation", "ram", "lives")]
    assert_equal(final, [observations[0, -1], envs.get_ram()[0], info["lives"][0]])
