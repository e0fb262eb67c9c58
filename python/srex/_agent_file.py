"""Between an `Agent` and its weights file, which holds more than the module does."""

import json
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from _srex_launcher import AGENTS
from srex._agent import Agent
from srex._native import read_weights, write_weights
from srex._settings import toml_entries

TARGET = "target."
# The sections of a config that say what the module's layers mean.
STRUCTURE = ("network", "values")


@dataclass(frozen=True)
class _Source:
    config: str
    frames: int
    bonus: bytes | None
    # The name and the shape in the file of each entry of the module's `state_dict`.
    held: dict[str, tuple[str, torch.Size]]
    # The tensors that the module does not hold, such as the decoder's.
    others: dict[str, NDArray[np.float32]]


def read_agent(path: str | os.PathLike[str]) -> Agent:
    text, frames, bonus, tensors = read_weights(path, AGENTS)
    config = json.loads(text)
    arrays = {name: np.frombuffer(data, np.float32).reshape(shape) for name, shape, data in tensors}
    # The target network gives the SR's bonus. Any other agent's would only be out of date once the weights are changed.
    online = {name: array for name, array in arrays.items() if not name.startswith(TARGET)}
    if config["bonus"]["kind"] != "sr":
        arrays = online
    elif len(arrays) == len(online):
        arrays |= {TARGET + name: array.copy() for name, array in online.items()}
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    try:
        agent = Agent(config, weights).eval()
    except KeyError as error:
        raise ValueError(f"{os.fspath(path)} does not fit its own config: it has no {error}") from error
    # The module's tensors share their memory with those that it was given.
    names = {tensor.data_ptr(): name for name, tensor in weights.items()}
    held = {key: (names[tensor.data_ptr()], tensor.shape) for key, tensor in agent.state_dict().items()}
    others = {name: arrays[name] for name in arrays.keys() - {name for name, _ in held.values()}}
    agent._source = _Source(text, frames, bonus, held, others)
    return agent


def write_agent(agent: Agent, path: str | os.PathLike[str]) -> None:
    if not isinstance(agent, Agent):
        raise TypeError(f"the agent is a {type(agent).__name__}, but it must be one that srex.load_agent gave")
    source: _Source = agent._source
    state, stored, arrays = agent.state_dict(), json.loads(source.config), dict[str, NDArray[Any]](source.others)
    changed = [f"config[{name!r}]" for name in STRUCTURE if agent.config.get(name) != stored[name]]
    changed += sorted(state.keys() ^ source.held.keys())
    changed += [key for key, (_, shape) in source.held.items() if key in state and state[key].shape != shape]
    if changed:
        raise ValueError(
            f"the agent's network is not the one that was loaded: it differs in {', '.join(changed)}\n"
            "Change the weights' values, and neither the layers nor their shapes."
        )
    for key, (name, _) in source.held.items():
        array = arrays.setdefault(name, state[key].to("cpu", torch.float32).numpy())
        if not np.isfinite(array).all():
            raise ValueError(f"the agent's {key} has a NaN or an infinity\nSave it from before it diverged.")
    tensors = [(name, list(array.shape), bytearray(np.ascontiguousarray(array).data)) for name, array in arrays.items()]
    write_weights(path, ("\n".join(toml_entries(agent.config)), source.frames, source.bonus, tensors))
