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
from evidence.reports import Report, read_folders
from evidence.wire.records import Result, ReviewRecord, result_fields
from evidence.wire.review_records import shown_path
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_text
from signals.base.files import read_object, write_object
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

    def result(self, agent: str, basis: str, at: float, report: Report, path: Path | None = None) -> dict[str, object]:
        """Every finding passes through here, so a project that stores no details has none leave the machine."""
        if report.findings and not self.stores_details:
            report = replace(report, findings=tuple(replace(finding, detail="") for finding in report.findings))
        return dict(result_fields(agent, basis, at, report, shown_path(path, self.root) if path else ""))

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
        results = []
        for found in read_folders([folder for folder in folders if os.path.isdir(folder)], inside=self.root).results:
            if found.written_at <= at + WRITE_SLACK_SECONDS:
                fields = self.result(found.agent, found.basis, found.written_at, found.report, found.path)
                results.append(Result.model_validate(fields))
        return results

    @cached_property
    def _settings(self) -> Confidence:
        return read_confidence(self.settings_root or str(self.root))[0]


def recorded_project(session: str) -> str:
    """The project that this machine's hooks put a session in lately, or "". It outlasts the session's folder."""
    return as_text(read_object(state_path(session, ".project")).get("project"))


def record_project(session: str, project: str) -> None:
    write_object(state_path(session, ".project"), {"project": project})
