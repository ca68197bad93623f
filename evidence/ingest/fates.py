"""Stores what a session showed of its findings' fates. Which fate a finding has follows in `totals.findings`."""

from __future__ import annotations

from collections.abc import Sequence

from evidence.ingest.identity import ids_of, log_of_run, turn_at
from evidence.ingest.journal import Journal
from evidence.models import Run
from evidence.reports.results import MAX_FINDINGS
from evidence.totals.session_log import SessionLog
from evidence.wire.fields import BadRecord, Record, as_datetime
from evidence.wire.kinds import FatesRecord
from evidence.wire.records import FATE_BASES

MAX_EARLY_FATES = 200


def store_fates(journal: Journal, record: FatesRecord) -> None:
    if not any(ids_of(record)):
        raise BadRecord("fates need a tool_use_id or a run_id")
    log = log_of_run(journal, journal.log(record["session"], as_datetime(record["at"])), record)
    if not _deliver(log, record) and record not in log.session.early_fates:
        log.set(log.session, early_fates=[*log.session.early_fates, record][-MAX_EARLY_FATES:])


def deliver_early_fates(log: SessionLog) -> None:
    """To the runs that have arrived since."""
    waiting = [record for record in log.session.early_fates if not _deliver(log, record)]
    log.set(log.session, early_fates=waiting)


def keep_fates(log: SessionLog, run: Run, told: Sequence[Record]) -> None:
    """For each finding, what the newest reader saw last."""
    latest = {}
    for item in sorted([*run.seen_fates, *told], key=_standing):
        latest[item["position"], item["title"]] = item
    log.set(run, seen_fates=sorted(latest.values(), key=_standing)[-2 * MAX_FINDINGS :])


def _deliver(log: SessionLog, record: FatesRecord) -> bool:
    tool_use_id, run_id = ids_of(record)
    run = log.by_call.get(tool_use_id)
    if run is None:
        run = turn_at(log, run_id, as_datetime(record["at"]))
        if run is None or (tool_use_id and run.tool_use_id):
            return False
    keep_fates(log, run, [{**item, "at": record["at"], "reader": record["reader"]} for item in record["findings"]])
    return True


def _standing(item: Record) -> tuple[object, ...]:
    trust = FATE_BASES.index(item["basis"])
    return item["reader"], item["at"], item["fate"] != "open", trust, item["fate"], item["position"], item["title"]
