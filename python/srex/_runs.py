"""The episodes of many runs as columns."""

import json
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from srex._native import read_runs
from srex._vector_env import whole

PathLike = str | os.PathLike[str]
OF_RUN = ("run", "game", "config", "agent", "seed")
# A count that a log lacks is NaN.
OF_EPISODE = {"episode": np.int64, "frames": np.int64, "score": float, "rooms_found": float, "distinct_frames": float}


def load_runs(
    paths: PathLike | Sequence[PathLike], *, game: str | None = None, frame_skip: int | None = None
) -> dict[str, NDArray[Any]]:
    """The training episodes of the runs in these folders, as columns for `pandas.DataFrame`.

    The runs are those that `srex report` counts, whose flags `game` and `frame_skip` are, and its notes are warnings.
    Each setting in which the runs differ has a column too, such as `bonus.beta`.
    """
    folders = [os.fsdecode(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not folders:
        raise ValueError("no folder is given")
    found = json.loads(
        read_runs(folders, game, None if frame_skip is None else whole("frame_skip", frame_skip, 1, 100))
    )
    for note in found["notes"]:
        warnings.warn(note, stacklevel=2)
    runs = found["runs"]
    of_runs = {name: [run[name] for run in runs] for name in OF_RUN}
    all_settings = [json.loads(run["settings"]) for run in runs]
    described = [settings for settings in all_settings if settings]
    for key in sorted({key for settings in described for key in settings}):
        # In a list, unlike alone, JSON's NaN is equal to itself.
        if [settings.get(key) for settings in described] != [described[0].get(key)] * len(described):
            of_runs[key] = [settings.get(key) for settings in all_settings]
    counts = [len(run["episode"]) for run in runs]
    columns = {name: _column(values).repeat(counts) for name, values in of_runs.items()}
    return columns | {
        name: np.concatenate([np.array(run[name], kind) for run in runs]) for name, kind in OF_EPISODE.items()
    }


def _column(values: list[Any]) -> NDArray[Any]:
    """Numbers as numbers. Anything else stays an object, which repeating does not copy."""
    return np.array(values) if all(isinstance(it, int | float) for it in values) else np.fromiter(values, object)
