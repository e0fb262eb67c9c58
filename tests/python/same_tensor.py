"""Prints whether two weights files have the same values for the tensor of a name."""

import sys

from safetensors.numpy import load_file

name, first, second = sys.argv[1:]
print((load_file(first)[name] == load_file(second)[name]).all())
