"""What the Atari wrappers of Gymnasium and Stable-Baselines3 expect of an environment."""

import inspect
from typing import NoReturn

from srex._vector_env import Bytes, VectorEnv

LIBRARIES = ("gymnasium", "stable_baselines3")
# The wrappers that take the console's screen, and the one that skips frames.
RESIZING, SKIPPING = {"AtariPreprocessing", "AtariWrapper", "WarpFrame"}, {"MaxAndSkipEnv"}


class Ale:
    """The part of `ale_py.ALEInterface` that wrappers read."""

    def __init__(self, envs: VectorEnv, index: int) -> None:
        self._envs, self._index = envs, index

    def lives(self) -> int:
        return int(self._envs._emulators.info(self._index)["lives"])

    def getRAM(self) -> Bytes:
        ram: Bytes = self._envs.get_ram()[self._index]
        return ram

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"srex's env.ale has lives() and getRAM(), but no {name}\n"
            "The environment itself has render() for the screen, and get_state() and set_state()."
        )


def refuse_second_preprocessing(frameskip: int) -> None:
    """Raises if the caller is making a wrapper that would preprocess again what srex has.

    Gymnasium does not tell an environment that it is being wrapped, so this looks for a constructor among the callers.
    """
    refused = RESIZING | SKIPPING if frameskip > 1 else RESIZING
    frame, wrapper = inspect.currentframe(), None
    while frame := frame and frame.f_back:
        if frame.f_code.co_name == "__init__" and frame.f_globals.get("__name__", "").startswith(LIBRARIES):
            names = {kind.__name__ for kind in type(frame.f_locals.get("self")).__mro__}
            wrapper = next(iter(names & refused), wrapper)
    if wrapper:
        raise ValueError(
            f"{wrapper} would preprocess twice: srex's environments already skip, resize and stack their frames\n"
            "Leave it out, and use make_vec_env in place of make_atari_env. Its settings are arguments of the "
            "environment, such as frameskip, noop_max, life_loss_info and img_height."
        )
