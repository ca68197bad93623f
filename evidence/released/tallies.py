from collections.abc import Sequence

from evidence.models import Event, Evidence, Run
from evidence.totals.findings import as_reported
from evidence.totals.reviews import REVIEW_PAUSE, group_reviews
from evidence.totals.runs import has_findings, run_tokens
from evidence.totals.session_log import SessionLog
from evidence.totals.tallies import Tallies, Tally
from evidence.totals.uses import settle_session

__all__ = [
    "REVIEW_PAUSE_SECONDS",
    "Tallies",
    "as_reported",
    "has_findings",
    "run_tokens",
    "settle_findings",
    "split_reviews",
    "tally",
]

REVIEW_PAUSE_SECONDS = int(REVIEW_PAUSE.total_seconds())


def settle_findings(log: SessionLog, rows: Sequence[Evidence]) -> None:
    settle_session(log)


def split_reviews(rows: Sequence[Evidence]) -> list[list[Evidence]]:
    verdicts = {id(row.judged_run): row for row in rows if hasattr(row, "judged_run")}
    groups = group_reviews([row.judged_run for row in verdicts.values()])
    return [[verdicts[id(run)] for run in group] for group in groups]


def tally(log: SessionLog, rows: Sequence[Evidence]) -> Tallies:
    settle_session(log)
    runs: list[Run] = [run for run in log.runs if any(row in rows for row in run.log_rows)]
    return Tally(log, runs, [row for row in rows if row.event == Event.CORRECTION]).by_reviewer()
