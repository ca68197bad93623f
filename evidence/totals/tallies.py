"""Counts what each agent did in one use."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from evidence import reports
from evidence.models import Event, Evidence, Finding, Reason
from evidence.totals.score import run_worth
from evidence.totals.session_log import SessionLog, run_name
from evidence.wire.records import TOKEN_KINDS

Tallies = dict[str, dict[str, int]]
REVIEW_PAUSE_SECONDS = 30 * 60


def settle_findings(log: SessionLog, rows: Sequence[Evidence]) -> None:
    """Bring each finding's mark and convergence up to date with the rest of its use."""
    marks = {str(row.context.get("finding")): row.override_reason for row in rows if row.event == Event.CORRECTION}
    for review in split_reviews(rows):
        made = [(verdict, finding) for verdict in review for finding in log.findings(verdict)]
        matched = reports.convergence([(verdict.agent, as_reported(finding)) for verdict, finding in made])
        for (verdict, finding), count in zip(made, matched, strict=True):
            mark = marks.get(str(finding.pk), "") if finding.pk else ""
            log.set(finding, convergence=finding.stated_convergence or count, mark=mark, ts=verdict.ts)
        for verdict in review:
            counts = [finding.convergence for finding in log.findings(verdict)]
            log.set_context(verdict, convergence_avg=round(sum(counts) / len(counts), 2) if counts else None)


def split_reviews(rows: Sequence[Evidence]) -> list[list[Evidence]]:
    """A use's verdicts by review. The next begins when an agent that has finished runs again, or after a pause."""
    ends = {run_name(row): row.context.get("ended_at") for row in rows if row.event == Event.DISPATCH}
    reviews: list[list[Evidence]] = []
    busy_until: dict[str, float] = {}
    for verdict in (row for row in rows if row.event == Event.VERDICT):
        start = verdict.ts.timestamp()
        is_after_a_pause = not reviews or start - max(busy_until.values()) > REVIEW_PAUSE_SECONDS
        if is_after_a_pause or busy_until.get(verdict.agent, start + 1) <= start:
            reviews.append([])
            busy_until.clear()
        reviews[-1].append(verdict)
        busy_until[verdict.agent] = max(ends.get(verdict.run_id) or start, busy_until.get(verdict.agent, 0))
    return reviews


def tally(log: SessionLog, rows: Sequence[Evidence]) -> Tallies:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    tokens = {}
    for row in rows:
        if row.event == Event.DISPATCH:
            counts[row.agent]["dispatches"] += 1
            if (spent := run_tokens(row)) is not None:
                tokens[run_name(row)] = spent
                counts[row.agent].update(tokens=spent, costed_runs=1)
        elif row.event == Event.CORRECTION:
            counts[row.agent].update(overrides=1, agent_wrong=row.override_reason == Reason.WRONG)
    for review in split_reviews(rows):
        finders = {verdict.agent for verdict in review if log.findings(verdict)}
        for verdict in review:
            own = counts[verdict.agent]
            own["verdicts"] += 1
            if has_findings(verdict.context):
                own["contested"] += bool(finders - {verdict.agent})
                _count_findings(own, log.findings(verdict), tokens.get(verdict.run_id))
    return {agent: _finish(own) for agent, own in counts.items()}


def has_findings(context: Mapping[str, object]) -> bool:
    """Whether a verdict's findings are known. A verdict file may give their number alone."""
    return context.get("finding_count") is not None and not context.get("count_only")


def run_tokens(dispatch: Evidence) -> int | None:
    spent = [dispatch.context.get(kind) for kind in TOKEN_KINDS]
    return None if None in spent else sum(filter(None, spent))


def as_reported(finding: Finding) -> reports.Finding:
    return reports.Finding(finding.severity, finding.title, finding.label, finding.file, finding.line)


def _count_findings(own: Counter[str], findings: Sequence[Finding], tokens: int | None) -> None:
    standing = [finding for finding in findings if finding.mark != Reason.WRONG]
    serious = [finding for finding in standing if finding.is_serious]
    own.update(finding.rank.lower() for finding in findings)
    own.update(
        readable=1,
        findings=len(findings),
        serious=len(serious),
        wrong_findings=len(findings) - len(standing),
        sole=sum(finding.convergence == 1 for finding in standing),
        sole_serious=sum(finding.convergence == 1 for finding in serious),
        worth=round(1000 * run_worth([(f.severity, f.convergence) for f in standing], len(findings) - len(standing))),
    )
    if tokens is not None:
        own.update(judged_tokens=tokens, judged_serious=len(serious))


def _finish(own: Counter[str]) -> dict[str, int]:
    own.update(uses=1, runs=max(own["dispatches"], own["verdicts"]))
    # A correction that names no finding still says that one of them was wrong.
    standing = own["findings"] - own["wrong_findings"]
    if (unnamed := min(own["agent_wrong"] - own["wrong_findings"], standing)) > 0:
        own["worth"] = round(own["worth"] * (1 - unnamed / standing))
        own["wrong_findings"] += unnamed
    return {name: int(count) for name, count in own.items() if count}
