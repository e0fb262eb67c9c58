"""Prints the notices of all that is linked into the binary and the Python extension.

It fails if a crate's licence does not combine with the emulator's, which is the GPL, version 2 only.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
# Apache-2.0 is absent on purpose: its terms on patents are restrictions that version 2 of the GPL forbids.
COMPATIBLE = {"0BSD", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0", "CC0-1.0", "GPL-2.0-only", "ISC", "MIT", "Unlicense"}
COMPATIBLE |= {"Unicode-3.0", "Zlib"}
NOTICE_FILE = re.compile(r"(licen[cs]e|copying|copyright|notice|unlicense)(?!.*(apache|\.rs$))", re.IGNORECASE)

PREFACE = """srex is under the GNU General Public License, version 2 only, which is in the file LICENSE.
It contains the following works. One that offers a choice of licences is used under one other than Apache-2.0.

The Arcade Learning Environment 0.12.1 (GPL-2.0-only), https://github.com/Farama-Foundation/Arcade-Learning-Environment
Copyright (c) Yavar Naddaf, Joel Veness, Marc G. Bellemare and the Reinforcement Learning and Artificial Intelligence
Laboratory. It is based on Stella, copyright (c) Bradford W. Mott and the Stella team.

The Rust standard library (MIT OR Apache-2.0), copyright (c) The Rust Project Contributors.
"""


def combines(expression: str) -> bool:
    """Whether an SPDX expression offers terms that are all compatible."""
    if inner := re.search(r"\(([^()]*)\)", expression):
        return combines(expression.replace(inner[0], "MIT" if combines(inner[1]) else "incompatible"))
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in COMPATIBLE for name in choice.split(" AND ")) for choice in choices)


def cargo(*arguments: str) -> str:
    return subprocess.run(
        ["cargo", *arguments, "--locked"], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def packages() -> list[dict[str, Any]]:
    """What cargo knows of each crate that is linked. Macros and the dependencies of builds and tests are not."""
    tree = cargo("tree", "--workspace", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = set(re.findall(r"(?m)^(\S+) v(\S+)", tree))
    known = json.loads(cargo("metadata", "--format-version=1", "--filter-platform=host-tuple"))["packages"]
    return [package for package in known if (package["name"], package["version"]) in linked]


def notices(linked: list[dict[str, Any]]) -> str:
    """Each crate with its authors, and then each different text of a licence with the crates that carry it."""
    if refused := [f"{it['name']} ({it['license']})" for it in linked if not combines(it["license"] or "")]:
        sys.exit(
            f"error: these crates cannot be linked with the emulator, which is GPL-2.0-only: {', '.join(refused)}\n"
            "Use others. `cargo tree --invert NAME` shows what needs one."
        )
    lines, carriers = [], dict[str, list[str]]()
    for package in (package for package in linked if package["source"]):
        name, authors = f"{package['name']} {package['version']}", ", ".join(package["authors"]) or "its contributors"
        lines.append(f"{name} ({package['license']}), by {authors}. {package['repository'] or ''}".strip())
        for file in sorted(Path(package["manifest_path"]).parent.rglob("*")):
            if NOTICE_FILE.match(file.name) and file.is_file():
                carriers.setdefault(file.read_text(errors="replace").strip(), []).append(name)
    texts = (f"{'=' * 79}\n{', '.join(dict.fromkeys(names))}\n\n{text}\n" for text, names in carriers.items())
    return "\n".join([PREFACE, *lines, "", *texts])


if __name__ == "__main__":
    print(notices(packages()), end="")
