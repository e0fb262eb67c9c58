"""Atari environments, trained agents as torch modules, and training with a bonus written in Python.

Importing this registers `srex/GAME-v5` with Gymnasium. Only `load_agent` imports torch.
"""

import os
from typing import TYPE_CHECKING

from srex._bonus import Step
from srex._env import register_games as _register_games
from srex._train import TrainResult, train
from srex._vector_env import VectorEnv

if TYPE_CHECKING:
    from srex._agent import Agent

__all__ = ["Step", "TrainResult", "VectorEnv", "load_agent", "train"]


def load_agent(path: str | os.PathLike[str]) -> "Agent":
    """The agent of a run's folder or of a weights file, as a `torch.nn.Module` on the CPU.

    Its methods `q`, `phi`, `psi` and `bonus` take uint8 states [N, 4, 84, 84], oldest frame first. Calling it gives q.
    """
    from srex._agent import read_agent

    return read_agent(path)


_register_games()
