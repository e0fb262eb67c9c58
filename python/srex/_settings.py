"""Settings that are given in Python, as the text that the command and a stored config have."""

import json
import os
from collections.abc import Iterator, Mapping

ARGS = "bonus.python.args."


def dotted(settings: Mapping[str, object], section: str = "") -> Iterator[tuple[str, object]]:
    """Each value under its dotted key, from settings that are nested, dotted or both."""
    for name, value in settings.items():
        key = f"{section}{name}"
        if isinstance(value, Mapping) and not key.startswith(ARGS):
            yield from dotted(value, f"{key}.")
        else:
            yield key, value


def as_flag(key: str, value: object) -> str:
    """The value of `--set`. Among a bonus's own settings a string stays one, whatever it looks like."""
    if not key.startswith(ARGS):
        return f"{key}={as_text(value)}"
    if value is None or isinstance(value, Mapping):
        raise ValueError(f"a setting of the bonus is {value!r}\nGive it a number, a string, a bool or a list of those.")
    return f"{key}={as_toml(value)}"


def as_text(value: object) -> str:
    if isinstance(value, Mapping):
        return as_toml(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_text, value))}]"
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def as_toml(value: object) -> str:
    if value is None:
        raise ValueError("a setting holds None\nGive it a number, a string, a bool or a list of those.")
    if isinstance(value, Mapping):
        return f"{{{', '.join(toml_entries(value))}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else as_text(value)


def toml_entries(table: Mapping[str, object]) -> list[str]:
    return [f"{as_toml(key)} = {as_toml(value)}" for key, value in table.items()]
