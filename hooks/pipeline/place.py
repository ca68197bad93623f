"""The session that a run belongs to."""

from __future__ import annotations

import os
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
    settings_root: str = ""  # the checkout whose settings hold, where `root` may have been deleted

    @property
    def roles(self) -> dict[str, str]:
        return self._settings[0].reviewer_roles

    @cached_property
    def stores_details(self) -> bool:
        """Settings that were there and cannot be read may have said no."""
        settings, warnings = self._settings
        is_gone = not self.settings_root and not os.path.isdir(self.root)
        is_damaged = any("defaults apply" in warning or "store_finding_details" in warning for warning in warnings)
        return settings.store_finding_details and not is_gone and not is_damaged

    def result(self, agent: str, basis: str, at: float, report: Report, path: Path | None = None) -> Result:
        """Every finding passes through here, so a project that stores no details has none leave the machine."""
        result = result_fields(agent, basis, at, report, shown_path(path, self.root) if path else "")
        if not self.stores_details:
            for finding in result["findings"] or ():
                finding["detail"] = ""
        return result

    @cached_property
    def _settings(self) -> tuple[Confidence, list[str]]:
        return read_confidence(self.settings_root or str(self.root))
