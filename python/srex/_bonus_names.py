"""Which bonus a run has: its name and its settings, and making one from those."""

import contextlib
import functools
import importlib
import inspect
import zlib
from collections.abc import Mapping
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np


def name_of(bonus: object) -> str:
    """What reports call a bonus: the name of its function or class, with the arguments of a `functools.partial`."""
    if isinstance(bonus, functools.partial):
        given = [*(("", value) for value in bonus.args), *((f"{key}:", value) for key, value in bonus.keywords.items())]
        shown = (f"{key}{value}" for key, value in given if isinstance(value, int | float | str))
        return f"{name_of(bonus.func)}({','.join(shown)})"
    if isinstance(bonus, MethodType):
        return f"{type(bonus.__self__).__name__}.{bonus.__name__}"
    if isinstance(bonus, FunctionType) and bonus.__name__ == "<lambda>":
        return f"lambda-{zlib.crc32(_fingerprint(bonus.__code__).encode()):08x}"
    return getattr(bonus, "__name__", type(bonus).__name__)


def _fingerprint(code: CodeType) -> str:
    """What tells two lambdas apart, wherever they were written."""
    constants = [_fingerprint(it) if isinstance(it, CodeType) else it for it in code.co_consts]
    return repr((code.co_code, code.co_names, code.co_freevars, constants))


def settings_of(bonus: Any) -> dict[str, object]:
    """What a run records of a bonus: its `settings`, or else the arguments of its class that it keeps under their own
    names. Only numbers and strings count, and neither its `device` nor what is in its `state_dict`."""
    settings = getattr(bonus, "settings", None)
    if not isinstance(settings, Mapping):
        state = {}
        # A bonus may have no state, or make it in its first step.
        with contextlib.suppress(AttributeError):
            state = bonus.state_dict()
        left_out = {"device", *(state if isinstance(state, Mapping) else ())}
        names = inspect.signature(type(bonus).__init__).parameters
        settings = {name: getattr(bonus, name, None) for name in names if name not in left_out}
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in settings.items()}
    return {name: value for name, value in plain.items() if isinstance(value, int | float | str)}


def make(code: str, args: dict[str, Any], seed: int) -> Any:
    """Imports `module:name`. A class is made with `args`, and a function of the step is given them. Either is also given
    the run's `seed`, if it takes one."""
    module, _, name = code.partition(":")
    if not module or not name:
        raise ValueError(f"the bonus is {code!r}, but it must be named as 'my_module:Curiosity'")
    found: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    if "seed" in inspect.signature(found).parameters:
        args = {"seed": seed} | args
    return found(**args) if isinstance(found, type) else functools.partial(found, **args) if args else found
