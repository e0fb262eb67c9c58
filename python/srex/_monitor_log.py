"""The log of `srex.sb3.VecEnv`, in the format of a `Monitor`. crates/study/src/logs/monitor.rs reads it."""

import inspect
import json
import os
import time
from pathlib import Path

from stable_baselines3.common.monitor import Monitor, ResultsWriter

from srex._native import Emulators
from srex._step import SIDE
from srex._vector_env import VectorEnv

EXTRA_COLUMNS = ("score", "game_over")


def environment_id(envs: VectorEnv) -> str:
    """The game and how it is played, such as `qbert?sticky=0.0&frame_skip=4&episodic_life=true`. After those first two
    settings come the ones that are not the defaults of `VectorEnv`."""
    settings = envs._preprocessing | envs._preprocessing["variant"]
    named = {"sticky": settings.pop("repeat_action_probability"), "frame_skip": settings.pop("frameskip")}
    defaults = inspect.signature(VectorEnv).parameters
    named |= {key: value for key, value in settings.items() if key in defaults and value != defaults[key].default}
    if (frame := envs._shape[2:]) != (SIDE, SIDE):
        named["frame"] = "x".join(map(str, frame)) or "ram"
    return Emulators.game_id(envs._game) + "?" + "&".join(f"{key}={value}".lower() for key, value in named.items())


def open_log(folder: str | os.PathLike[str], envs: VectorEnv) -> tuple[ResultsWriter, float]:
    """The log in `folder` with the time at which it began. One that is there is continued, if it is of the same games."""
    path, wanted = Path(folder, Monitor.EXT), environment_id(envs)
    header: dict[str, float | str] = {"t_start": time.time(), "env_id": wanted}
    text = path.read_text(errors="replace") if path.exists() else ""
    if text:
        try:
            comment, columns, *_ = text.splitlines()
            header = json.loads(comment.removeprefix("#"))
            found = header["env_id"]
        except (ValueError, LookupError, TypeError):
            found, columns = None, ""
        if found != wanted or columns != ",".join(("r", "l", "t", *EXTRA_COLUMNS)):
            what = f"the log of {found}, and not of {wanted}" if found not in (None, wanted) else "another kind of log"
            raise ValueError(
                f"{path} is {what}\nGive another monitor_dir, or make the environment as it was made then."
            )
    log = ResultsWriter(os.fspath(path), header, EXTRA_COLUMNS, override_existing=not text)
    if text and not text.endswith("\n"):
        log.file_handler.write("\n")
    return log, float(header["t_start"])
