"""What several of the tests use."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import srex

ROOT = Path(__file__).resolve().parents[2]
# With the `smoke` config, this trains in a fraction of a second.
TINY = {"network.channels": 16, "network.features": 16, "replay.capacity": 400, "checkpoint.every_frames": 400}


def python(*arguments):
    """The standard output of another Python, which must succeed."""
    return subprocess.run(
        [sys.executable, *arguments], stdout=subprocess.PIPE, text=True, check=True, timeout=600
    ).stdout


def command(*arguments):
    return subprocess.run(
        [Path(sys.executable).with_name("srex"), *arguments], stdout=subprocess.PIPE, check=True
    ).stdout


def random_actions(envs, steps):
    return np.random.default_rng(0).integers(envs.single_action_space.n, size=(steps, envs.num_envs))


def play(envs, steps):
    return [envs.step(actions) for actions in random_actions(envs, steps)]


def page_code(page):
    """The blocks of Python in a page of the manual."""
    return [block.partition("```")[0] for block in (ROOT / "docs" / page).read_text().split("```python\n")[1:]]


def train(run_dir, bonus=None, settings=None, **arguments):
    beta = {"bonus.beta": 0.5} if bonus else {}
    arguments = {"config": "smoke+mmc", "game": "freeway", "frames": 1600, "device": "cpu"} | arguments
    return srex.train(run_dir=run_dir, bonus=bonus, set=TINY | beta | (settings or {}), **arguments)


def weights(run_dir):
    return Path(run_dir, "weights.safetensors").read_bytes()


def scalars(run_dir):
    """What TensorBoard reads in a run: each tag's steps and values."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    board = EventAccumulator(str(run_dir), size_guidance={"scalars": 0}).Reload()
    return {tag: [(point.step, point.value) for point in board.Scalars(tag)] for tag in board.Tags()["scalars"]}
