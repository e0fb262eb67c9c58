"""Prints the dtype and the shape of each tensor that the real safetensors reads in a file."""

import sys

from safetensors.numpy import load_file

print({name: [str(tensor.dtype), *tensor.shape] for name, tensor in sorted(load_file(sys.argv[1]).items())})
