from evidence.models import Evidence
from evidence.totals.session_log import SessionLog
from evidence.totals.uses import RUN_EVENTS, SILENCE, rebuild_uses, split_stretches, tallies_before

__all__ = ["RUN_EVENTS", "SILENCE", "rebuild_uses", "split_uses", "tallies_before"]


def split_uses(log: SessionLog) -> list[list[Evidence]]:
    uses = []
    for runs, corrections in split_stretches(log):
        rows = [row for run in runs for row in run.log_rows]
        uses.append(sorted(rows, key=lambda row: (row.ts, row.seq)) + corrections)
    return uses
