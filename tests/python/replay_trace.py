"""Runs the code of docs/pytorch.md on pairs of a weights file and its trace of `srex eval`, and compares the values."""

import re
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file

page, *paths = sys.argv[1:]
manual = {}
exec(re.search(r"```python\n(.*?)```", Path(page).read_text(), re.DOTALL)[1], manual)  # noqa: S102
for weights_path, trace_path in zip(paths[::2], paths[1::2], strict=True):
    print("Checking", weights_path, file=sys.stderr)
    agent, trace = manual["Agent"](weights_path), load_file(trace_path)
    states = manual["states_of"](trace["observation"])
    torch.testing.assert_close(agent.q(states), trace["q"], rtol=1e-4, atol=1e-6)
    torch.testing.assert_close(agent.bonus(states), trace["bonus"], rtol=1e-4, atol=0)
    print({name: [str(tensor.dtype), *tensor.shape] for name, tensor in sorted(trace.items())})
