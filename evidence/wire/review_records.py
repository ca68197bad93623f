"""Turns folders of review output into a `review` record."""

from __future__ import annotations

from pathlib import Path

from evidence.reports import read_folders
from evidence.wire.fields import Record
from evidence.wire.records import digest, result_fields
from signals.base.refusal import Refusal


def shown_path(path: Path, root: Path) -> str:
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def review_by_hand(folder: Path, root: Path, session_id: str | None, now: float) -> tuple[Record, list[str]]:
    """The record for `record_verdicts`, and why any file was skipped."""
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Give the folder that holds the agents' reports.")
    reading = read_folders([folder.resolve()])
    if not reading.results:
        why = " ".join(reading.skipped)
        raise Refusal(f"{folder} holds no review output: no AGENT.md, AGENT.json or findings.json. {why}")
    results = []
    for found in reading.results:
        path = shown_path(found.path, root)
        results.append(result_fields(found.agent, found.basis, found.written_at, found.report, path))
    # Without file times, which a fresh clone changes.
    identity = digest([(r["agent"], r["detail_path"], r["status"], r["summary"], r["findings"]) for r in results])
    record = {
        "kind": "review",
        "session": session_id,
        "at": now,
        "id": identity,
        "found_by": "hand",
        "named": True,
        "results": results,
    }
    return record, reading.skipped
