"""The session that a run belongs to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from evidence.confidence import Confidence, read_confidence
from evidence.project_files import review_folders
from evidence.reports import Report
from evidence.wire.kinds import Result
from evidence.wire.records import result_fields
from evidence.wire.review_records import shown_path


@dataclass(frozen=True)
class SessionPlace:
    session: str
    root: Path
    excluded: list[str] | None = None
    review_folders: Sequence[str] = field(default_factory=review_folders)
    adjusted: list[str] | None = None
    source: str = "local"

    @cached_property
    def settings(self) -> Confidence:
        return read_confidence(str(self.root))[0]

    def result(self, agent: str, basis: str, at: float, report: Report, path: Path | None = None) -> Result:
        """Every finding passes through here, so a project that stores no details has none leave the machine."""
        result: Result = result_fields(agent, basis, at, report, shown_path(path, self.root) if path else "")
        if not self.settings.store_finding_details:
            for finding in result["findings"] or ():
                finding["detail"] = ""
        return result
