"""`srex.load_agent` gives the values that the command does."""

import copy
import json
import re
import shutil
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from support import ROOT, TINY, command, page_code

import srex

SHORT = {"actor.envs": 1, "actor.warmup_steps": 10, "env.max_episode_frames": 75}
LIST = [{"frames": 3, "side": 42}, {"channels": 8, "kernel": 5, "stride": 3, "padding": 2}]
# Every built-in config, and then the encoders and norms that none has, and the full size.
BUILT_IN = set(command("config").decode().split()) - {"smoke", "explorer", "follower", "general"}
CASES = [(name, TINY) for name in sorted(BUILT_IN)] + [
    ("explorer", TINY | {"replay.best_frames": 40}),
    ("general", {key: value for key, value in TINY.items() if key != "network.channels"}),
    ("sr", TINY | {"network.encoder": "nature"}),
    ("sr", TINY | {"network.norm": "none"}),
    ("mmc", {"network.features": 16, "network.encoder": LIST}),
    ("cpu+rnd", TINY),
    ("cpu+cts", TINY | {"learner.intrinsic_gamma": 0.9}),
    ("cpu+rnd+hl-gauss", TINY | {"values.hl-gauss.min": -2}),
    ("cpu+c51", TINY | {"values.c51.max": 30}),
    ("sr", {}),
]


def traced(config, settings):
    """Trains in `run`, and returns an evaluation's trace with the state at each of its steps."""
    srex.train(config=[config, "smoke"], frames=200, run_dir="run", device="cpu", set=settings | SHORT)
    return evaluated("run")


def evaluated(weights):
    command("eval", weights, "--episodes=1", "--epsilon=0.5", "--device=cpu", "--trace=trace.safetensors")
    trace = load_file("trace.safetensors")
    frames = trace["observation"]
    return trace, torch.cat([frames.new_zeros(3, 84, 84), frames]).unfold(0, 4, 1).movedim(-1, 1)


def assert_is_saved_unchanged(original, saved, has_target):
    with safe_open(original, "pt") as first, safe_open(saved, "pt") as second:
        assert first.metadata() == second.metadata()
    kept = {name: it for name, it in load_file(original).items() if has_target or not name.startswith("target.")}
    torch.testing.assert_close(load_file(saved), kept, rtol=0, atol=0)


def test_an_agent_that_needs_its_route_drawn_is_refused():
    search = ROOT / "tests/fixtures/search-with-rewards"
    frames = json.loads((search / "search.json").read_text())["frames"] + 200
    settings = TINY | SHORT | {"actor.envs": 2}
    srex.train(config=["follower", "smoke"], starts=search, frames=frames, run_dir="run", device="cpu", set=settings)
    with pytest.raises(ValueError, match="only on a view of its route"):
        srex.load_agent("run")


@pytest.mark.parametrize(("config", "settings"), CASES, ids=[name for name, _ in CASES])
def test_q_and_the_bonus_are_those_of_a_trace(config, settings):
    trace, states = traced(config, settings)
    agent = srex.load_agent("run")
    assert len(states) >= 10
    srex.save_agent(agent, "saved.safetensors")
    assert_is_saved_unchanged("run/weights.safetensors", "saved.safetensors", agent.config["bonus"]["kind"] == "sr")
    torch.testing.assert_close(agent.q(states), trace["q"], rtol=1e-4, atol=1e-6)
    if agent.config["bonus"]["kind"] in ("sr", "rnd"):
        torch.testing.assert_close(agent.bonus(states), trace["bonus"], rtol=1e-4, atol=0)
        assert trace["bonus"].all()
    else:
        assert "bonus" not in trace if agent.config["bonus"]["kind"] == "none" else trace["bonus"].any()
        with pytest.raises(ValueError, match="give no bonus"):
            agent.bonus(states)


def test_a_traces_pseudo_counts_are_those_of_the_runs_own_model():
    trace, _ = traced("cts", TINY)
    srex.train(run_dir="run", frames=4000)
    shutil.copy("run/weights.safetensors", "copy.safetensors")
    for weights in ("run/weights.safetensors", "copy.safetensors"):
        command("eval", weights, "--episodes=1", "--epsilon=0.5", f"--trace={weights}.trace")
    later = load_file("run/weights.safetensors.trace")["bonus"]
    # Every episode's first steps look alike, and are familiar only to the model that has seen more episodes.
    assert 0 < later[1:4].min() and later[1:4].max() < trace["bonus"][1:4].min() / 2
    # The model travels with the weights.
    assert torch.equal(load_file("copy.safetensors.trace")["bonus"], later)


def test_it_is_a_plain_module():
    random_state = torch.get_rng_state()
    agent = srex.load_agent(ROOT / "tests/fixtures/run-1/weights.safetensors")
    assert torch.equal(torch.get_rng_state(), random_state)
    states = torch.randint(256, (3, 4, 84, 84), dtype=torch.uint8)
    torch.testing.assert_close(agent.phi(states).norm(dim=1), torch.ones(3))
    torch.testing.assert_close(copy.deepcopy(agent).double()(states.numpy()).float(), agent.q(states))
    agent(states).sum().backward()
    assert all(parameter.grad.any() for parameter in agent.encoder.parameters())
    for wrong in (states / 255, states[0], states[:, :3]):
        with pytest.raises(ValueError, match="must be uint8"):
            agent.q(wrong)


def test_psi_is_the_online_networks():
    trace, states = traced("sr", TINY | {"learner.target_every_steps": 1})
    torch.testing.assert_close(1 / srex.load_agent("run").psi(states).norm(dim=1), trace["bonus"], rtol=1e-4, atol=0)
    srex.train(config="smoke+mmc", frames=5, run_dir="mmc", set=TINY | SHORT)
    with pytest.raises(ValueError, match="no successor features"):
        srex.load_agent("mmc").psi(states)


@pytest.mark.parametrize("config", ["sr", "cpu+rnd"])
def test_an_agent_that_was_changed_in_torch_is_evaluated_and_trained_on(config):
    trace, _ = traced(config, TINY)
    agent = copy.deepcopy(srex.load_agent("run")).double()
    agent.values = torch.nn.Linear(agent.values.in_features, agent.values.out_features, dtype=torch.float64)
    with torch.no_grad():
        for parameter in agent.parameters():
            parameter *= 1.1
    agent.config["env"]["max_episode_frames"] = 50
    srex.save_agent(agent, "mine.safetensors")
    changed, states = evaluated("mine.safetensors")
    assert len(states) == 10 and not torch.allclose(changed["q"][0], trace["q"][0])
    for name in ("q", "bonus"):
        torch.testing.assert_close(getattr(agent, name)(states).float(), changed[name], rtol=1e-4, atol=1e-6)
    srex.train(init="mine.safetensors", run_dir="next", frames=5, device="cpu")
    torch.testing.assert_close(srex.load_agent("next").values.weight, agent.values.weight.float())


def test_an_agent_that_no_file_can_hold_is_refused():
    def pruned(agent):
        agent.successor = None

    original = ROOT / "tests/fixtures/run-1/weights.safetensors"
    shutil.copy(original, "mine.safetensors")
    for change, words in [
        (pruned, "differs in successor.0.bias"),
        (lambda agent: setattr(agent, "values", torch.nn.Linear(3, 18)), "differs in values.weight\n"),
        (lambda agent: agent.config["network"].update(dueling=True), "differs in config..network"),
        (lambda agent: agent.config["env"].update(sticky=2), "in agent.config: env.sticky"),
        (lambda agent: agent.values.bias.data.fill_(1e30).square_(), "values.bias has a NaN or an infinity"),
    ]:
        change(agent := srex.load_agent(original))
        with pytest.raises(ValueError, match=words):
            srex.save_agent(agent, "mine.safetensors")
    assert Path("mine.safetensors").read_bytes() == original.read_bytes()
    with pytest.raises(TypeError, match="is a Sequential"):
        srex.save_agent(agent.encoder, "mine.safetensors")
    save_file({"q.weight": torch.ones(1)}, "other.safetensors")
    for path, words in {"other.safetensors": "not replaced", ".": "not a file", "no/such": "no folder"}.items():
        with pytest.raises(ValueError, match=words):
            srex.save_agent(srex.load_agent(original), path)
    srex.save_agent(srex.load_agent(original), "mine.safetensors")


@pytest.mark.parametrize("name", ["montezuma_revenge-cpu+sr-cells", "montezuma_revenge-explorer"])
def test_the_agents_that_come_with_srex_play_by_their_names(name):
    in_checkout = srex.load_agent(ROOT / f"checkpoints/{name}.safetensors")
    torch.testing.assert_close(srex.load_agent(name).state_dict(), in_checkout.state_dict())
    assert json.loads(command("eval", name, "--episodes=2", "--set=env.max_episode_frames=1500", "--json"))["mean"] > 0
    assert srex.train(init=name, run_dir="run", frames=5, set={"actor": {"warmup_steps": 64}}, device="cpu").finished
    with pytest.raises(ValueError, match=f"comes with srex: .*{re.escape(name)}"):
        srex.load_agent("explorer")
    shutil.copy(ROOT / "tests/fixtures/run-1/weights.safetensors", name)
    assert srex.load_agent(name).config != in_checkout.config


def test_a_wrong_file_is_refused():
    with pytest.raises(ValueError, match="has no weights.safetensors"):
        srex.load_agent(".")
    save_file({"q.weight": torch.ones(1)}, "other.safetensors")
    with pytest.raises(ValueError, match="is not a weights file of srex"):
        srex.load_agent("other.safetensors")
    save_file({"q.weight": torch.ones(1)}, "part.safetensors", {"format_version": "1", "config": ""})
    with pytest.raises(ValueError, match="it has no 'conv1.weight'"):
        srex.load_agent("part.safetensors")


def test_the_manuals_code_plays_and_exports_to_onnx():
    srex.train(config="cpu+smoke", game="freeway", frames=200, run_dir="runs/a", set=TINY | SHORT)
    page = {}
    for code in page_code("pytorch.md"):
        exec(code, page)  # noqa: S102
    assert page["q"].shape == (8, 18) and Path("mine.safetensors").exists()
    expected = page["agent"].q(page["states"]).detach()
    torch.testing.assert_close(torch.from_numpy(page["q"]), expected, rtol=1e-4, atol=1e-6)
