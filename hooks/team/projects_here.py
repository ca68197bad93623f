"""The projects that Claude Code has been used in on this machine, which enrolling all of them would send."""

from __future__ import annotations

from pathlib import Path

from evidence.transcripts.tail import parse_entry
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_text
from signals.base.home import client_config_path
from signals.base.known_checkouts import remembered_projects

FIRST_LINES = 30
LONGEST_LINE_BYTES = 1024 * 1024


def projects_here() -> list[str]:
    keys = set(remembered_projects())
    if (current := find_checkout(".")).git_folder:
        keys.add(current.project_key)
    for folder in Path(client_config_path("projects")).glob("*/"):
        for transcript in folder.glob("*.jsonl"):
            if started_in := _working_folder(transcript):
                keys.add(find_checkout(started_in).project_key)
                break  # the transcripts of one folder all start in the same place
    return sorted(keys)


def _working_folder(transcript: Path) -> str:
    try:
        with transcript.open("rb") as file:
            for _ in range(FIRST_LINES):
                line = file.readline(LONGEST_LINE_BYTES)
                folder = as_text(parse_entry(line).get("cwd"))
                if folder and folder.isprintable():
                    return folder
    except OSError:
        pass
    return ""
