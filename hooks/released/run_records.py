"""`hooks.run_records` as it was released. `RunRecords` now gives a run and its results from one reading."""

from __future__ import annotations

from dataclasses import replace

from evidence.wire.kinds import EvidenceRecord
from hooks.pipeline.place import SessionPlace
from hooks.pipeline.review_folders import WRITE_SLACK_SECONDS, review_records
from hooks.pipeline.run_records import RunRecords
from hooks.transcripts.runs import Run

__all__ = ["WRITE_SLACK_SECONDS", "SessionPlace", "dispatch_record", "result_records", "review_records"]


def dispatch_record(place: SessionPlace, run: Run, *, maybe_copied: bool) -> EvidenceRecord:
    runs = RunRecords(place)
    runs.add(replace(run, started=run.started or run.ended or 0.0), maybe_copied=maybe_copied)
    return runs.in_order()[0]


def result_records(place: SessionPlace, run: Run) -> list[EvidenceRecord]:
    runs = RunRecords(place)
    runs.add(run)
    return [record for record in runs.in_order() if record["kind"] != "run"]
