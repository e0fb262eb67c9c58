"""`srex train` as a function."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from srex._bonus import BonusFunction
from srex._bonus_names import name_of, settings_of
from srex._child import run_command
from srex._link import Callback, Link
from srex._native import read_score
from srex._settings import ARGS, as_flag, as_text, dotted

PathLike = str | os.PathLike[str]
EXIT_WRONG_USAGE, EXIT_STOPPED = 2, 75


@dataclass(frozen=True)
class TrainResult:
    """Where a run is and how far it has come. One that has not `finished` its budget can be continued."""

    run_dir: Path
    frames: int
    finished: bool
    score: float | None = None
    """The mean of the last 100 training episodes, or None if none has ended."""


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
    callback: Callback | None = None,
    quiet: bool = False,
) -> TrainResult:
    """Trains an agent, or continues the run in `run_dir`. Most arguments are flags of `srex train`.

    `set` is nested, as {"learner": {"gamma": 0.997}}, or dotted. A `quiet` run prints only its warnings.

    `callback` is called with a `Progress` at each point of the log, and training waits for it. If it returns False or
    raises, the run is saved and stops.

    `bonus` is called with a `Step` for each step of all N emulators, and returns N numbers, which are multiplied by the
    setting `bonus.beta`. It takes the place of the config's, unless the setting `bonus.python.added` gives it a weight
    beside that. "my_module:Curiosity" names a class, which is made with the settings `bonus.python.args.NAME`.

    If the bonus has `state_dict` and `load_state_dict`, its state is in each checkpoint. It must be plain data, arrays
    and tensors, unless the run is `trusted`: then it may be any pickle, and loading it can run any code.

    A wrong argument is a `ValueError`, and a failure a `RuntimeError`. An exception of the bonus or the callback is
    raised as it was. Ctrl-C saves the run, and then raises `KeyboardInterrupt`.
    """
    link, settings = Link(bonus, trusted, callback), dict(dotted(set or {}))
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
        *(("set", as_flag(key, value)) for key, value in settings.items()),
        *{"game": game, "frames": frames, "seed": seed, "run-dir": run_dir, "device": device}.items(),
        *{"time-limit": time_limit, "init": init, "fork": fork, "starts": starts, "rom": rom, "bonus": bonus}.items(),
    ]
    words = [f"--{flag}={as_text(value)}" for flag, value in flags if value is not None]
    outcome = run_command(["train", *words], link, quiet)

    # The command's parser ends an error with advice for a shell.
    message = outcome.message.partition("\n\nUsage:")[0].partition("\n\nFor more information")[0].strip()
    if outcome.status == EXIT_WRONG_USAGE:
        raise ValueError(message)
    if outcome.status < 0:
        message = f"training was ended by signal {-outcome.status}\nIts last checkpoint can be continued."
    folder = Path(link.folder or run_dir or "")
    if outcome.status not in (0, EXIT_STOPPED) or (outcome.status == EXIT_STOPPED and link.folder is None):
        error = RuntimeError(
            message + (f"\n\nIts last notices:\n{''.join(outcome.unshown)}" if outcome.unshown else "")
        )
        raise error from link.callback_error
    if link.callback_error is not None:
        raise link.callback_error
    trained = json.loads((folder / "status.json").read_text())["frames"]
    return TrainResult(folder, trained, outcome.status == 0, _score(folder, trained))


def _score(folder: Path, frames: int) -> float | None:
    """The record is the run's own copy of its episodes. A run from before there was one has only the CSV file."""
    log = next(filter(Path.exists, (folder / "episodes.record", folder / "episodes.csv")), None)
    return None if log is None else read_score(log, frames)
