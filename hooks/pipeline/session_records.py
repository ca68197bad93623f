"""The records that a whole session's transcripts give."""

from __future__ import annotations

from collections.abc import Iterator

from evidence.fates import session_fates
from evidence.transcripts.lines import LineReader
from evidence.transcripts.session import Transcript, runs_of
from evidence.transcripts.usage import model_id, usage_in_cost_state
from evidence.wire.kinds import EvidenceRecord, RatesRecord, SessionRecord
from hooks.pipeline.place import SessionPlace
from hooks.pipeline.run_records import RunRecords
from signals.base.fastjson import as_number


def session_record(session: str, at: float, state: str, checkout: str = "", source: str = "local") -> SessionRecord:
    return {"kind": "session", "session": session, "at": at, "state": state, "checkout": checkout, "source": source}


def transcript_records(place: SessionPlace, transcript: Transcript, reader: LineReader) -> Iterator[EvidenceRecord]:
    """Failed runs fire no hook, and with one hook only, at the session's end, no run does."""
    if transcript.started is not None:
        yield session_record(place.session, transcript.started, "started", str(place.root), place.source)
    runs = RunRecords(place)
    for run in runs_of(transcript, reader):
        runs.add(run)
    records = runs.in_order()
    yield from records
    if place.source != "ci":
        yield from session_fates(place.session, transcript.path, records, runs.checks)
    yield from _rates_records(transcript)


def _rates_records(transcript: Transcript) -> Iterator[RatesRecord]:
    """What the client says that each model's tokens cost, unless it guessed or the sum pays for searches too."""
    if transcript.last_seen is None or transcript.cost_state.get("hasUnknownModelCost"):
        return
    for model, usage in usage_in_cost_state(transcript.cost_state).items():
        spent = transcript.cost_state["modelUsage"][model]
        cost = as_number(spent.get("costUSD"))
        if cost and cost > 0 and not spent.get("webSearchRequests"):
            yield {
                "kind": "rates",
                "at": transcript.last_seen,
                "model": model_id(model),
                "usage": usage,
                "cost_usd": cost,
            }
