"""Where a session ran: its project, its settings, and the folders that may hold its reviews."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from evidence.confidence import Confidence, read_confidence
from evidence.project_files import review_folders
from evidence.reports.folders import AgentResult, read_folders
from evidence.wire.fields import Record
from evidence.wire.records import Result, ReviewRecord, digest, result_fields
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_text
from signals.base.files import read_object, write_object
from signals.base.refusal import Refusal
from signals.base.session_state import state_path

# A file may be stamped a moment after the event that tells of it.
WRITE_SLACK_SECONDS = 2


class InForce(NamedTuple):
    """The agents that a checkout excluded and adjusted, up to a time. None where that is not known."""

    until: float = 0
    excluded: list[str] | None = None
    adjusted: list[str] | None = None


@dataclass(frozen=True)
class SessionPlace:
    session: str
    root: Path
    overrides: Sequence[InForce] = (InForce(),)  # oldest first
    review_folders: Sequence[str] = field(default_factory=review_folders)
    source: Literal["local", "ci"] = "local"
    head_ref: str = ""  # the branch of a job's pull request, whose checkout is on none
    settings_root: str = ""  # the checkout whose settings hold, where `root` may have been deleted

    @property
    def roles(self) -> dict[str, str]:
        return self._settings.reviewer_roles

    @cached_property
    def stores_details(self) -> bool:
        """Settings that are gone may have said no."""
        return self._settings.store_finding_details and bool(self.settings_root or os.path.isdir(self.root))

    def in_force(self, at: float) -> InForce:
        return next((overrides for overrides in self.overrides if at <= overrides.until), self.overrides[-1])

    def in_worktree(self, folder: str) -> SessionPlace:
        """The same session, in the worktree that `folder` is in: a session's root stays on its first checkout."""
        if folder != str(self.root) and os.path.isdir(folder):
            checkout = find_checkout(folder)
            if checkout.git_folder and checkout.main == find_checkout(str(self.root)).main:
                return replace(self, root=Path(checkout.root), settings_root=self.settings_root or str(self.root))
        return self

    def reviews(self, at: float, synthesis_id: str = "", named: Sequence[Path] = ()) -> list[ReviewRecord]:
        """With no synthesis, this is a sweep of the usual folders for runs that ended without an event."""
        usual = [self.root / folder for folder in self.review_folders]
        if named:
            # A synthesis that names a folder of reports still writes its verdict files to the first usual one.
            usual = [folder for folder in usual[:1] if folder != named[0]]
        records = []
        # Verdict files come first, since their summaries are written for people.
        for folders, is_named in ((usual, False), (named[:1], True)):
            if results := self._results_in(folders, at):
                record = ReviewRecord(
                    session=self.session,
                    at=at,
                    id=synthesis_id,
                    named=is_named,
                    found_by="synthesis" if synthesis_id else "sweep",
                    results=results,
                )
                records.append(record)
        return records

    def _results_in(self, folders: Sequence[Path], at: float) -> list[Result]:
        """Of the files that were there at that time."""
        found = read_folders([folder for folder in folders if os.path.isdir(folder)], inside=self.root).results
        there = [one for one in found if one.written_at <= at + WRITE_SLACK_SECONDS]
        return [Result.model_validate(_result_of_file(one, self.root)) for one in there]

    @cached_property
    def _settings(self) -> Confidence:
        return read_confidence(self.settings_root or str(self.root))[0]


def recorded_project(session: str) -> str:
    """The project that this machine's hooks put a session in lately, or "". It outlasts the session's folder."""
    return as_text(read_object(state_path(session, ".project")).get("project"))


def record_project(session: str, project: str) -> None:
    write_object(state_path(session, ".project"), {"project": project})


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
    results = [_result_of_file(found, root) for found in reading.results]
    # Without file times, which a fresh clone changes.
    identity = digest([(r["agent"], r["detail_path"], r["status"], r["summary"], r["findings"]) for r in results])
    record = {"kind": "review", "session": session_id, "at": now, "id": identity, "found_by": "hand", "named": True}
    return record | {"results": results}, reading.skipped


def _result_of_file(found: AgentResult, root: Path) -> Record:
    return result_fields(found.agent, found.basis, found.written_at, found.report, shown_path(found.path, root))
