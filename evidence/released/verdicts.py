from collections.abc import Sequence
from datetime import datetime

from evidence.ingest.identity import CALL
from evidence.ingest.journal import Journal
from evidence.ingest.verdicts import offer_results, open_verdict, run_for_verdict, store_verdict, unknown_verdict
from evidence.models import Evidence
from evidence.totals.runs import COUNT_KEYS
from evidence.totals.session_log import SessionLog
from evidence.wire.kinds import Result

__all__ = ["COUNT_KEYS", "store_verdict", "take_results", "unknown_verdict", "verdict_of"]


def verdict_of(log: SessionLog, agent: str, run_id: str, started: datetime) -> Evidence:
    ids = (run_id.removeprefix(CALL), "") if run_id.startswith(CALL) else ("", run_id)
    return open_verdict(log, run_for_verdict(log, *ids, agent, started), agent, run_id)


def take_results(journal: Journal, log: SessionLog, verdict: Evidence, results: Sequence[Result]) -> None:
    offer_results(journal, log, verdict.judged_run, results)
