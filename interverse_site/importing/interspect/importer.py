"""Sends the bash plugin's database to a project, and counts what it held."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from evidence.ingest.runs import our_event
from evidence.wire.fields import Record
from interverse_site.cli.project_command import Place, survey_if_known
from interverse_site.importing.interspect.history import evidence_records, session_records
from interverse_site.importing.interspect.overrides import blacklist_records, override_records
from interverse_site.importing.interspect.tables import Tables
from interverse_site.importing.progress import Advance
from interverse_site.importing.sending import NOUNS, OTHER, ImportTotals, Sender

IMPORTED_TABLES = {"sessions", "evidence", "modifications", "canary", "canary_samples", "blacklist"}


class InterspectImport:
    def __init__(self, tables: Tables, place: Place) -> None:
        self.tables, self.place = tables, place
        self.totals = ImportTotals(found=Counter(dict.fromkeys([*NOUNS.values(), OTHER], 0)))
        self.mended: Counter[str] = Counter()
        self.total = tables.count("sessions") + tables.count("evidence")
        self._sessions: set[str] = set()

    def run(self, advance: Advance) -> ImportTotals:
        sender = Sender(self.place.backend, self.totals)
        for done, record in enumerate(self._records(), 1):
            self._count(record)
            sender.add([record])
            advance(min(done, self.total))
        sender.finish()
        self.totals.found["sessions"] = len(self._sessions)
        for table in sorted(self.tables.names - IMPORTED_TABLES):
            self.totals.skipped[f"row(s) of {table}, which Interverse has no use for"] += self.tables.count(table)
        return self.totals

    def _records(self) -> Iterator[Any]:
        """Canaries start with the checkout's settings, and its routing file then shows whose entries it holds."""
        yield from session_records(self.tables, self.mended)
        yield from evidence_records(self.tables, self.mended)
        survey = survey_if_known(self.place.backend.project, self.place.file)
        yield from (record for record in survey if record["kind"] == "settings")
        yield from override_records(self.tables, self.totals.skipped)
        yield from blacklist_records(self.tables)
        yield from (record for record in survey if record["kind"] != "settings")

    def _count(self, record: Record) -> None:
        found = self.totals.found
        if "session" in record:
            self._sessions.add(record["session"])
        if record["kind"] == "imported":
            found[NOUNS.get(our_event(record["event"]), OTHER)] += 1
        elif record["kind"] == "imported_blacklist":
            found[NOUNS["blacklist"]] += 1
        elif record["kind"] == "imported_override":
            found[NOUNS["modification"]] += bool(record["modification"])
            found[NOUNS["canary"]] += len(record["canaries"])
            found[NOUNS["sample"]] += sum(len(canary["samples"]) for canary in record["canaries"])
