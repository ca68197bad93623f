"""What a run keeps of all that is told of it: the best account of each part, whole, in whatever order they come.

The parts are its request, its spend, each report's result, a model's reading, and each finding's seen fate.
"""

from collections.abc import Sequence

from evidence.findings import MAX_FINDINGS
from evidence.models import MARK_EVENTS, SEPARATED, UNDONE, Run
from evidence.totals.fates import COMMIT, pair_items
from evidence.totals.runs import tokens_by_kind
from evidence.totals.sessions import LoadedSession
from evidence.wire.fields import Record
from evidence.wire.records import FATE_BASES, FINAL_MESSAGE

_SPEND = ("model", "prompt_version", "usage", "ended_at", "was_cut_short", "is_guided", "branch", "folder", "reader")


def take_account(run: Run, told: Run) -> None:
    """`told` is a run that holds one account. Of equals the later wins: the project may have named its roles anew."""
    if told.request is None:
        return
    run.started_at = min(run.started_at, told.started_at) if run.request else told.started_at
    if run.request is None or told.request["rank"] >= run.request["rank"]:
        run.request, run.subagent_type, run.description = told.request, told.subagent_type, told.description
    if told.request["rank"] and _progress(told) >= _progress(run):
        for name in _SPEND:
            setattr(run, name, getattr(told, name))
    # Only a hook knows which overrides were in force.
    run.excluded = told.excluded if run.excluded is None else run.excluded
    run.adjusted = told.adjusted if run.adjusted is None else run.adjusted


def take_result(run: Run, result: Record) -> None:
    stored = run.results.get(result["basis"])
    if stored is None or _worth(result) >= _worth(stored):
        run.results = run.results | {result["basis"]: result}


def take_reading(run: Run, reading: Record) -> None:
    """Each reading's cost counts once, also after a later one has replaced it."""
    stored = run.reading or reading
    latest = max(reading, stored, key=lambda one: (one["at"], one["id"]))
    run.reading = latest | {"costs": stored["costs"] | reading["costs"]}


def take_fates(run: Run, told: Sequence[Record]) -> None:
    """For each finding, what the newest reader saw last, and apart from that what a later commit did."""
    fates = sorted([*run.seen_fates, *told], key=_standing)
    newest = max((fate["reader"] for fate in fates if fate["basis"] != COMMIT), default=0)
    latest = {}
    for fate in fates:
        if fate["reader"] == newest or fate["basis"] == COMMIT:
            latest[fate["position"], fate["title"], fate["basis"] == COMMIT] = fate
    run.seen_fates = sorted(latest.values(), key=_standing)[-2 * MAX_FINDINGS :]


def absorb(session: LoadedSession, kept: Run, other: Run) -> None:
    """Two stored runs have turned out to be one. Marks follow their findings, and of two on one the later stands."""
    take_account(kept, other)
    for result in other.results.values():
        take_result(kept, result)
    if other.reading:
        take_reading(kept, other.reading)
    take_fates(kept, other.seen_fates)
    kept.imported, kept.report_files = other.imported | kept.imported, other.report_files | kept.report_files
    kept.former_findings = kept.former_findings + other.former_findings
    ours, twins = list(kept.listed_findings), {}
    pairs = pair_items(list(map(vars, ours)), list(map(vars, other.listed_findings)))
    for finding, index in zip(other.listed_findings, pairs, strict=True):
        if index is None:
            kept.listed_findings.append(finding)
        else:
            twins[finding.pk] = ours[index].pk
    for row in session.log:
        if row.event in (*MARK_EVENTS, SEPARATED, UNDONE) and row.context.get("finding") in twins:
            row.context = row.context | {"finding": twins[row.context["finding"]]}
    for finding_id in twins.values():
        marks = sorted(session.marks_of(finding_id), key=lambda row: row.ts)
        if marks:
            session.undo(marks[:-1], marks[-1].context.get("by", ""))
    session.row.is_stale = True


def _progress(run: Run) -> tuple[object, ...]:
    """The account that saw more of the run knows how it ended. One without tokens never saw its transcript."""
    saw_it_finish = run.reader > 1 and not run.was_cut_short  # the first reader's hooks could not tell a failure
    tokens = sum(tokens_by_kind(run).values())
    return tokens > 0, run.reader, tokens, run.ended_at is not None, saw_it_finish


def _worth(result: Record) -> tuple[object, ...]:
    """A newer reader wins whatever it makes of the report. A restarted agent's "nothing more" takes nothing back."""
    said_more = result["basis"] == FINAL_MESSAGE and bool(result["findings"])
    return result["reader"], said_more, result["findings"] is not None, result["written_at"]


def _standing(fate: Record) -> tuple[object, ...]:
    trust = FATE_BASES.index(fate["basis"])
    return fate["reader"], fate["at"], fate["fate"] != "open", trust, fate["fate"], fate["position"], fate["title"]
