"""Atari environments, exploration bonuses, training with a bonus of your own, and reading the results.

Importing this registers `srex/GAME-v5` with Gymnasium. Only `load_agent`, `save_agent` and `srex.sb3` need torch.
"""

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING

from srex import wrappers
from srex._density import Bonus
from srex._env import register_games as _register_games
from srex._link import Progress
from srex._runs import load_runs
from srex._step import Step
from srex._train import TrainResult, train
from srex._vector_env import VectorEnv

if TYPE_CHECKING:
    from srex import sb3 as sb3
    from srex._agent import Agent

__all__ = [
    "Bonus",
    "Progress",
    "Step",
    "TrainResult",
    "VectorEnv",
    "load_agent",
    "load_runs",
    "save_agent",
    "train",
    "wrappers",
]


def load_agent(path: str | os.PathLike[str]) -> "Agent":
    """The agent of a run's folder or of a weights file, or the one of that name that comes with srex, as a
    `torch.nn.Module` on the CPU.

    Its methods `q`, `phi`, `psi` and `bonus` take uint8 states [N, 4, 84, 84], oldest frame first. Calling it gives q.
    """
    from srex._agent_file import read_agent

    return read_agent(path)


def save_agent(agent: "Agent", path: str | os.PathLike[str]) -> None:
    """Writes an agent from `load_agent`, with its weights and config as they are now, for `srex eval` and `--init`.

    Its layers must have kept their shapes. No file is replaced but an earlier weights file.
    """
    from srex._agent_file import write_agent

    write_agent(agent, path)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> ModuleType:
        """`srex.sb3` imports Stable-Baselines3, and so is imported when it is first used."""
        if name != "sb3":
            raise AttributeError(f"module 'srex' has no attribute {name!r}")
        return importlib.import_module("srex.sb3")


_register_games()
