from datetime import datetime

from evidence.ingest.identity import IMPORTED, NO_TOOL_USE, SAME_START, log_of_run, run_key
from evidence.ingest.runs import checkout_label, store_run, store_session
from evidence.ingest.verdicts import align_verdict
from evidence.models import Evidence
from evidence.totals.session_log import SessionLog

__all__ = [
    "IMPORTED",
    "NO_TOOL_USE",
    "SAME_START",
    "checkout_label",
    "log_of_run",
    "name_run",
    "nearest",
    "run_key",
    "store_run",
    "store_session",
]


def nearest(rows: list[Evidence], at: datetime, description: object) -> Evidence | None:
    return min(rows, key=lambda row: (row.context.get("description") != description, abs(row.ts - at)), default=None)


def name_run(log: SessionLog, dispatch: Evidence, run_id: str) -> None:
    run = dispatch.dispatched_run
    log.identify(run, "", run_id)
    log.set(dispatch, run_id=run.run_id)
    align_verdict(log, run)
