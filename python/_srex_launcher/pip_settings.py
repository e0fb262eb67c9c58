"""The user's settings of pip, as far as they apply to srex's cache.

Those that say where packages come from and how to reach them apply. The others say what to install and where, such as
`constraint`, `target` and `user`, and are about the user's own environment. `pip_settings.py COMMAND...` runs a command
with only the first kind.
"""

import configparser
import os
import sys
from pathlib import Path

APPLY = (
    *("INDEX_URL", "PYPI_URL", "EXTRA_INDEX_URL", "NO_INDEX", "FIND_LINKS", "TRUSTED_HOST"),
    *("PROXY", "CERT", "CLIENT_CERT", "KEYRING_PROVIDER", "USE_FEATURE", "USE_DEPRECATED"),
    *("TIMEOUT", "DEFAULT_TIMEOUT", "RETRIES", "RESUME_RETRIES", "PROGRESS_BAR"),
)


def config_files() -> list[Path]:
    """The files that this Python's own pip reads. Later ones win."""
    named, home = os.environ.get("PIP_CONFIG_FILE", ""), Path(os.path.expanduser("~"))
    if named == os.devnull:
        return []
    system = [Path(folder, "pip") for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
    user = [home / ".pip", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "pip")]
    folders = [*system, Path("/etc"), *([] if os.path.isfile(named) else user), Path(sys.prefix)]
    return [*(folder / "pip.conf" for folder in folders), Path(named)]


def variable(key: str) -> str:
    return "PIP_" + key.removeprefix("--").upper().replace("-", "_")


def pip_variables() -> dict[str, str]:
    """The environment for a pip that reads no file, and gets the settings that apply as variables."""
    files = configparser.RawConfigParser()
    files.read(config_files())
    sections = [files[name] for name in ("global", "download", "install") if name in files]
    variables = {variable(key): value for section in sections for key, value in section.items() if value}
    variables |= {name: value for name, value in os.environ.items() if value or name not in variables}
    kept = {name: value for name, value in variables.items() if not name.startswith("PIP_") or name[4:] in APPLY}
    return kept | {"PIP_CONFIG_FILE": os.devnull}


if __name__ == "__main__":
    os.execve(sys.argv[1], sys.argv[1:], pip_variables())
