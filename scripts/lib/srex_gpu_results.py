"""What a plan of scripts/gpu-check leaves: a summary, and an archive of its logs and runs.

Both are made from the plan's folder alone, so any process can write them, even after the plan was killed.
"""

import io
import json
import os
import textwrap
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

SUMMARY, ARCHIVE, STATE = "gpu-check.txt", "gpu-check.zip", "state.json"
OK, FAILED, TIMEOUT, SKIPPED, RUNNING, WAITING = "ok", "FAILED", "TIMEOUT", "skipped", "running", "waiting"
# This leaves the summary and the archive's index 1 MB of 16.
MOST_BYTES = 15_000_000
MOST_LOG_BYTES = 200_000
MOST_FINDING_LENGTH = 4_000
# The archive's files, in the order in which they get room.
KEPT = (
    "logs/*",
    *(f"runs/*/*/*/{name}" for name in ("config.toml", "status.json", "starts.jsonl", "rooms.csv")),
    "runs/gpu/*/*/episodes.csv",
    "runs/cpu/*/*/episodes.csv",
    "runs/gpu/*/*/events.*",
    "runs/gpu/*/*/play.gif",
)


def replace(file: Path, content: bytes) -> None:
    """Writes a file so that a reader never sees half of it."""
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    partial.write_bytes(content)
    partial.replace(file)


def log_of(folder: Path, check: str) -> Path:
    return folder / "logs" / f"{check}.log"


def content_of(file: Path) -> bytes:
    """A file that may be growing: a table without its unfinished row, or a long log without its middle."""
    with file.open("rb") as opened:
        if file.suffix == ".log" and file.stat().st_size > MOST_LOG_BYTES:
            head = opened.read(MOST_LOG_BYTES // 2)
            opened.seek(-len(head), os.SEEK_END)
            return head + b"\n[The middle of this log is left out.]\n" + opened.read(len(head))
        content = opened.read()
    return content[: content.rfind(b"\n") + 1] if file.suffix == ".csv" else content


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def rows(folder: Path, is_running: bool) -> Iterator[tuple[str, str, str]]:
    """Each check's status, name and finding."""
    for name, (status, finding) in json.loads((folder / STATE).read_text())["checks"].items():
        if status == RUNNING:
            finding = last_line(content_of(log_of(folder, name)).decode(errors="replace"))
        if status in (RUNNING, WAITING) and not is_running:
            status, finding = FAILED, f"the plan was killed. {finding}"
        yield status, name, finding[:MOST_FINDING_LENGTH]


def publish(folder: Path, out: Path, is_running: bool) -> bool:
    """Writes the summary and the archive in `out`. Returns whether no check has failed or run out of time."""
    found = list(rows(folder, is_running))
    lines = [
        json.loads((folder / STATE).read_text())["title"],
        f"It {'is running' if is_running else 'has ended'}.",
        "",
    ]
    width = max(len(name) for _, name, _ in found) + 2
    for status, name, finding in found:
        lines.append(f"{status:9}{name:{width}}{textwrap.indent(finding, ' ' * (9 + width)).lstrip()}".rstrip())
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in (file for pattern in KEPT for file in sorted(folder.glob(pattern))):
            content, room = content_of(file), MOST_BYTES - buffer.tell()
            if len(content) <= room or len(zlib.compress(content)) <= room:
                archive.writestr(str(file.relative_to(folder)), content)
            else:
                lines.append(f"The archive has no room for {file}.")
        summary = "\n".join([*lines, ""]).encode(errors="replace")
        archive.writestr(SUMMARY, summary)
    out.mkdir(parents=True, exist_ok=True)
    replace(out / ARCHIVE, buffer.getvalue())
    replace(out / SUMMARY, summary)
    return not any(status in (FAILED, TIMEOUT) for status, _, _ in found)
