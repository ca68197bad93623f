"""Gives a run the findings that its report has. One that is read again, in whatever words, keeps its id and mark."""

from collections.abc import Container, Sequence

from evidence.faults import pair_findings
from evidence.findings import MAX_FINDINGS
from evidence.findings import Finding as Reported
from evidence.models import Finding, Run
from evidence.totals.runs import reported_findings
from evidence.totals.sessions import LoadedSession
from evidence.wire.fields import Record
from evidence.wire.records import without_details

_WHICH = ("severity", "title", "label", "file", "line")


def list_findings(session: LoadedSession, run: Run, marked: Container[int], *, keeps_details: bool) -> None:
    items, stored = reported_findings(run), run.listed_findings
    pairs = pair_items([vars(finding) for finding in stored], items)
    former_ids = _reclaim(session, run, {n: items[n] for n, index in enumerate(pairs) if index is None})
    stated = _stated_convergence(run, items)
    run.listed_findings = []
    for position, (item, index) in enumerate(zip(items, pairs, strict=True)):
        finding = Finding(pk=former_ids.get(position)) if index is None else stored[index]
        finding.run, finding.project_id, finding.position = run, run.project_id, position
        finding.agent, finding.ts, finding.source = run.agent, run.started_at, run.source
        for name in _WHICH:
            setattr(finding, name, item[name])
        finding.url, finding.stated_convergence = item["url"], stated[position]
        # A machine that no longer has the checkout cannot know whether it may send details.
        finding.detail = (item["detail"] or finding.detail) if keeps_details else ""
        run.listed_findings.append(finding)
    kept = set(pairs)
    withdraw(run, [finding for index, finding in enumerate(stored) if index not in kept], marked)


def withdraw(run: Run, findings: Sequence[Finding], marked: Container[int]) -> None:
    """The run remembers them, since a later reading may have them again."""
    if gone := [{name: getattr(finding, name) for name in ("id", *_WHICH)} for finding in findings if finding.pk]:
        marked_last = sorted([*run.former_findings, *gone], key=lambda item: item["id"] in marked)
        run.former_findings = marked_last[-2 * MAX_FINDINGS :]


def erase_details(run: Run) -> None:
    run.results = {basis: without_details(result) for basis, result in run.results.items()}
    run.reading = run.reading and without_details(run.reading)
    run.seen_fates = without_details({"findings": run.seen_fates})["findings"]


def pair_items(old: Sequence[Record], new: Sequence[Record]) -> list[int | None]:
    """For each new finding, the index of the old one that it repeats or rewords."""
    if not old or not new:
        return [None] * len(new)
    return pair_findings(list(map(as_reported, old)), list(map(as_reported, new)))


def as_reported(item: Record) -> Reported:
    severity, title, label, file, line = (item[name] for name in _WHICH)
    return Reported(severity, title, label, file, line, detail=item.get("detail", ""))


def _stated_convergence(run: Run, items: Sequence[Record]) -> list[int | None]:
    """A synthesis renumbers and rewords an agent's findings, and says how many agents made each."""
    stated = [item["convergence"] for item in items]
    merged = run.results.get("findings.json")
    if merged and merged["findings"] and not run.has_read_findings:
        for item, index in zip(merged["findings"], pair_items(items, merged["findings"]), strict=True):
            if index is not None:
                stated[index] = item["convergence"] or stated[index]
    return stated


def _reclaim(session: LoadedSession, run: Run, new: dict[int, Record]) -> dict[int, int]:
    """The ids that new findings had before, by position. An older reader took a resumed agent's turns for one run."""
    ids: dict[int, int] = {}
    for turn in session.turns[run.run_id] if run.run_id else [run]:
        if new and (former := turn.former_findings):
            positions = [position for position in new if position not in ids]
            for position, index in zip(positions, pair_items(former, [new[n] for n in positions]), strict=True):
                if index is not None:
                    ids[position] = former[index]["id"]
            taken = set(ids.values())
            turn.former_findings = [item for item in former if item["id"] not in taken]
    return ids
