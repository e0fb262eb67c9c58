"""Atari environments, exploration bonuses, training with a bonus of your own, and reading the results.

Importing this registers `srex/GAME-v5` with Gymnasium. Only `load_agent` and `srex.sb3` need torch.
"""

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING

from srex import wrappers
from srex._density import Bonus
from srex._env import register_games as _register_games
from srex._runs import load_runs
from srex._step import Step
from srex._train import TrainResult, train
from srex._vector_env import VectorEnv

if TYPE_CHECKING:
    from srex import sb3 as sb3
    from srex._agent import Agent

__all__ = ["Bonus", "Step", "TrainResult", "VectorEnv", "load_agent", "load_runs", "train", "wrappers"]


def load_agent(path: str | os.PathLike[str]) -> "Agent":
    """The agent of a run's folder or of a weights file, as a `torch.nn.Module` on the CPU.

    Its methods `q`, `phi`, `psi` and `bonus` take uint8 states [N, 4, 84, 84], oldest frame first. Calling it gives q.
    """
    from srex._agent import read_agent

    return read_agent(path)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> ModuleType:
        """`srex.sb3` imports Stable-Baselines3, and so is imported when it is first used."""
        if name != "sb3":
            raise AttributeError(f"module 'srex' has no attribute {name!r}")
        return importlib.import_module("srex.sb3")


_register_games()
