"""What the trainer's commands answer without libtorch: their help, the shells' completions, and mistakes of usage.

The wheel stores the first two, so that none of them starts a download. The help tells which arguments a command takes.
"""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ANSWERS = Path(__file__).with_name("answers")


class Answer(NamedTuple):
    text: str
    is_mistake: bool = False


def section(help_text: str, heading: str) -> str:
    return help_text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]


def subcommands(help_text: str) -> list[str]:
    return re.findall(r"(?m)^  (?!help )(\S+)", section(help_text, "Commands"))


def store(srex: str, commands: Sequence[str], folder: Path) -> None:
    """Keeps the answers of the program `srex` for these commands and their subcommands."""

    def keep(name: str, *arguments: str) -> str:
        text = subprocess.run([srex, *arguments], stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
        (folder / name).write_text(text, encoding="utf-8")
        return text

    folder.mkdir()
    for command in commands:
        for subcommand in subcommands(keep(command, command, "-h")):
            keep(f"{command}.{subcommand}", command, subcommand, "-h")
    for shell in ("bash", "elvish", "fish", "powershell", "zsh"):
        keep(f"{shell}-completions", "completions", shell)


def mistake(help_text: str, arguments: list[str]) -> str | None:
    """What is wrong with the arguments of a command that has this help. Their values are not judged."""
    takes_value = dict(re.findall(r"(?m)^  (?:-\w,|   ) (--\S+)( <)?", section(help_text, "Options")))
    places = re.findall(r"(?m)^  ([<\[]\S+)", section(help_text, "Arguments"))
    positional: list[str] = []
    words = iter(arguments)
    for word in words:
        flag, equals, _ = word.partition("=")
        if word == "--":
            positional += words
        elif word == "-" or not word.startswith("-"):
            positional.append(word)
        elif flag not in takes_value:
            return f"unexpected argument '{flag}' found"
        elif takes_value[flag] and not equals and next(words, "--").startswith("--"):
            return f"a value is required for '{flag}' but none was supplied"
    if len(positional) > len(places) and not any(place.endswith("...") for place in places):
        return f"unexpected argument '{positional[len(places)]}' found"
    missing = [place for place in places[len(positional) :] if place.startswith("<")]
    missing += ["<COMMAND>"] if subcommands(help_text) else []
    return f"the required argument {missing[0]} was not provided" if missing else None


def stored_answer(arguments: list[str], folder: Path = ANSWERS) -> Answer | None:
    """The answer to a command line, unless the trainer must give it."""
    files = {file.name: file for file in folder.glob("*")}
    words = arguments[1:] if arguments[:1] == ["help"] else arguments
    command = next((words[:length] for length in (2, 1) if ".".join(words[:length]) in files), None)
    if command is None:
        return None
    text, rest = files[".".join(command)].read_text(encoding="utf-8"), words[len(command) :]
    if words != arguments or {"--help", "-h"} & set(rest) or (subcommands(text) and rest[:1] == ["help"]):
        return Answer(text)
    if cause := mistake(text, rest):
        return Answer(f"error: {cause}\n\nFor more information, try 'srex {' '.join(command)} --help'.\n", True)
    script = files.get(f"{rest[0].lower()}-completions") if command == ["completions"] else None
    return Answer(script.read_text(encoding="utf-8")) if script else None
