"""`srex train` as a function."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from srex._bonus import BonusFunction
from srex._bonus_names import name_of, settings_of
from srex._child import run_command
from srex._link import Link

PathLike = str | os.PathLike[str]
EXIT_WRONG_USAGE, EXIT_STOPPED = 2, 75
ARGS = "bonus.python.args."


@dataclass(frozen=True)
class TrainResult:
    """Where a run is and how far it has come. One that has not `finished` its budget can be continued."""

    run_dir: Path
    frames: int
    finished: bool


def train(
    *,
    config: PathLike | Sequence[PathLike] = (),
    game: str | None = None,
    frames: int | str | None = None,
    seed: int | None = None,
    run_dir: PathLike | None = None,
    bonus: BonusFunction | str | None = None,
    set: Mapping[str, object] | None = None,
    device: str | None = None,
    time_limit: str | None = None,
    init: PathLike | None = None,
    fork: PathLike | None = None,
    starts: PathLike | None = None,
    rom: PathLike | None = None,
    trusted: bool = False,
) -> TrainResult:
    """Trains an agent, or continues the run in `run_dir`. Most arguments are flags of `srex train`.

    `bonus` is called with a `Step` for each step of all N emulators, and returns N numbers, which are multiplied by the
    setting `bonus.beta`. It takes the place of the config's, unless the setting `bonus.python.added` gives it a weight
    beside that. "my_module:Curiosity" names a class, which is made with the settings `bonus.python.args.NAME`.

    If the bonus has `state_dict` and `load_state_dict`, its state is in each checkpoint. It must be plain data, arrays
    and tensors, unless the run is `trusted`: then it may be any pickle, and loading it can run any code.

    A wrong argument is a `ValueError`, and a failure a `RuntimeError`. An exception of the bonus is raised as it was.
    Ctrl-C saves the run, and then raises `KeyboardInterrupt`.
    """
    link, settings = Link(bonus, trusted), dict(set or {})
    if bonus is not None and not isinstance(bonus, str):
        if any(key.startswith(ARGS) for key in settings):
            raise ValueError(
                f"{ARGS}NAME is for a bonus that srex makes\nName its class, as bonus='my_module:Curiosity'."
            )
        settings = {ARGS + name: value for name, value in settings_of(bonus).items()} | settings
        bonus = name_of(bonus)
        settings.setdefault("bonus.python.name", bonus)
    flags: list[tuple[str, object]] = [
        *(("config", one) for one in ([config] if isinstance(config, str | os.PathLike) else config)),
        *(
            ("set", f"{key}={_toml(value) if key.startswith(ARGS) else _text(value)}")
            for key, value in settings.items()
        ),
        *{"game": game, "frames": frames, "seed": seed, "run-dir": run_dir, "device": device}.items(),
        *{"time-limit": time_limit, "init": init, "fork": fork, "starts": starts, "rom": rom, "bonus": bonus}.items(),
    ]
    outcome = run_command(["train", *(f"--{flag}={_text(value)}" for flag, value in flags if value is not None)], link)

    # The command's parser ends an error with advice for a shell.
    message = outcome.message.partition("\n\nUsage:")[0].partition("\n\nFor more information")[0].strip()
    if outcome.status == EXIT_WRONG_USAGE:
        raise ValueError(message)
    if outcome.status < 0:
        raise RuntimeError(f"training was ended by signal {-outcome.status}\nIts last checkpoint can be continued.")
    folder = Path(link.folder or run_dir or "")
    if outcome.status not in (0, EXIT_STOPPED) or (outcome.status == EXIT_STOPPED and link.folder is None):
        raise RuntimeError(message)
    return TrainResult(folder, json.loads((folder / "status.json").read_text())["frames"], outcome.status == 0)


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key} = {item}' for key, item in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _toml(value: object) -> str:
    """A string stays one, whatever it looks like."""
    if value is None or isinstance(value, Mapping):
        raise ValueError(f"a setting of the bonus is {value!r}\nGive it a number, a string, a bool or a list of those.")
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else _text(value)
