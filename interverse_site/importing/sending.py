"""Sends an import's records in batches, and counts what became of them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from canaries.records import clean_record
from evidence.chunks import chunks
from evidence.wire.fields import BadRecord, Record
from evidence.wire.records import EvidenceRecord, SessionRecord
from hooks.api.backend import Backend
from hooks.queue import outbox
from signals.base.text import counted

# Each batch recomputes the totals of its days, and holds the project's lock: this many for under a second.
RECORDS_AT_ONCE = 1000
# The names under which the store counts new rows, and ours for them.
NOUNS = {
    "session": "sessions",
    "agent_dispatch": "dispatches",
    "verdict_recorded": "verdicts",
    "override": "corrections",
    "canary": "canaries",
    "sample": "samples",
    "modification": "modifications",
    "blacklist": "blacklist entries",
}
OTHER = "other events"
SPOKEN = {"dispatches": "runs", "verdicts": "reports", "modifications": "overrides"}  # the JSON keeps its keys


@dataclass
class ImportTotals:
    """The importer counts what it `found` and `skipped`; the store says what was `added`."""

    found: Counter[str] = field(default_factory=Counter)
    added: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)  # by what and why
    projects: set[str] = field(default_factory=set)
    failures: int = 0  # of what was skipped, how much should have been stored

    def fail(self, why: str, count: int = 1) -> None:
        self.skipped[why] += count
        self.failures += count

    def as_json(self) -> Record:
        known = {noun: max(count - self.added[noun], 0) for noun, count in self.found.items()}
        added = {noun: self.added[noun] for noun in {**self.found, **self.added}}
        return {
            "added": added,
            "already_there": known,
            "skipped": dict(+self.skipped),
            "projects": sorted(self.projects),
        }

    def lines(self) -> Iterator[str]:
        report = self.as_json()
        yield f"Added: {_listed(report['added'])}."
        yield f"Already there: {_listed(report['already_there'])}."
        yield "Skipped:" if report["skipped"] else "Skipped: nothing."
        yield from (f"  {count:,} {why}" for why, count in report["skipped"].items())
        if self.projects:
            yield f"In {counted(len(self.projects), 'project')}: {', '.join(report['projects'])}"


class Sender:
    """For one project. Canaries and proposals wait for `finish`, and tell nobody unless what it brings `is_news`."""

    def __init__(self, backend: Backend, totals: ImportTotals, *, is_news: bool = False) -> None:
        self.backend, self.totals, self.is_news = backend, totals, is_news
        self.waiting: list[Any] = []
        self._last_receipt: list[SessionRecord] = []
        totals.projects.add(backend.project)

    def receipts(self, sessions: list[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for some in chunks(sessions):
            found |= self.backend.call("sessions", sessions=some)["receipts"]
        return found

    def is_kept_out(self) -> bool:
        return "kept_out" in self.backend.send([], source="import", more=True).get("notices", {})

    def add(self, records: Iterable[EvidenceRecord | Record]) -> None:
        """They stay together, since storing any part of a session loads all of it."""
        for record in records:
            try:  # this machine's store checks them itself, but no secret may leave the machine
                self.waiting.append(clean_record(record) if self.backend.server else record)
            except BadRecord as error:
                self._refuse(str(error))
        if len(self.waiting) >= RECORDS_AT_ONCE:
            self.flush()

    def vouch(self, receipt: SessionRecord) -> None:
        """The last receipt waits for `finish`, so that an import killed before then has something left to do."""
        self.add(self._last_receipt)
        self._last_receipt = [receipt]

    def flush(self) -> None:
        for batch in outbox.batches(self.waiting) if self.backend.server else filter(None, [self.waiting]):
            answer = self.backend.send(batch, source="import", more=True)
            for name, count in answer["added"].items():
                self.totals.added[NOUNS.get(name, OTHER)] += count
            for rejection in answer["rejected"]:
                self._refuse(rejection["reason"])
        self.waiting = []

    def finish(self) -> None:
        self.flush()
        self.backend.send([], source="command" if self.is_news else "import")
        if self._last_receipt:
            self.backend.send([receipt.model_dump() for receipt in self._last_receipt], more=True)

    def _refuse(self, why: str) -> None:
        self.totals.fail(f"record(s) that cannot be stored: {why}")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{SPOKEN.get(noun, noun)} {count:,}" for noun, count in counts.items() if count) or "nothing"
