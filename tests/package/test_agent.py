"""`srex.load_agent` gives the values that the command does."""

import copy
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import ROOT, TINY, command, page_code

import srex

SHORT = {"actor.envs": 1, "actor.warmup_steps": 10, "env.max_episode_frames": 75}
LIST = [{"frames": 3, "side": 42}, {"channels": 8, "kernel": 5, "stride": 3, "padding": 2}]
# Every built-in config, and then the encoders and norms that none has, and the full size.
CASES = [(name, TINY) for name in command("config").decode().split() if name not in ("smoke", "explorer")] + [
    ("explorer", TINY | {"replay.best_frames": 40}),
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
    command("eval", "run", "--episodes=1", "--epsilon=0.5", "--device=cpu", "--trace=trace.safetensors")
    trace = load_file("trace.safetensors")
    frames = trace["observation"]
    return trace, torch.cat([frames.new_zeros(3, 84, 84), frames]).unfold(0, 4, 1).movedim(-1, 1)


@pytest.mark.parametrize(("config", "settings"), CASES, ids=[name for name, _ in CASES])
def test_q_and_the_bonus_are_those_of_a_trace(config, settings):
    trace, states = traced(config, settings)
    agent = srex.load_agent("run")
    assert len(states) >= 10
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
    assert page["q"].shape == (8, 18)
    expected = page["agent"].q(page["states"]).detach()
    torch.testing.assert_close(torch.from_numpy(page["q"]), expected, rtol=1e-4, atol=1e-6)
