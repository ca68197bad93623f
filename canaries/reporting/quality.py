"""The quality report and the one-page report as plain values, for pages, and for commands here or on a laptop."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from django.db.models import Min, Q

from canaries.deciding.proposals import KIND_OF_ADVICE, left_in_peace
from canaries.deciding.safeguards import why_futile, why_never
from canaries.kinds import EXCLUDE, KINDS, MODEL
from canaries.models import Modification
from canaries.reporting.status import open_proposals
from evidence.advice import CHANGES, Action, Advice, advise_each
from evidence.agents import agent_key, built_in_type
from evidence.listing import Wanted, full_name, list_findings, wanted_findings
from evidence.models import Fate, Project, Review
from evidence.quality import AgentQuality, agent_quality, other_runs, period_start, pooled, reading_cost, summed
from evidence.reader.questions import likely_cost
from evidence.wire.fields import Record

LISTED_FINDINGS = 30
UNRESOLVED = (Fate.LEFT.value, Fate.OPEN.value)
NEVER_SEEN = "reviews by people or other coding agents"
BOTS_NOT_SEEN = "bots' reviews (`import_pull_requests`)"
_ACTION_OF_KIND = {kind.name: action for action, kind in KIND_OF_ADVICE.items()}
_ORDERS = {Action.EXCLUDE: "Drop {}", Action.TRY_CHEAPER_MODEL: "Try {} on a cheaper model", Action.GUIDE: "Guide {}"}


def quality_report(
    projects: Sequence[Project],
    days: int | None = None,
    agent: str | None = None,
    *,
    source: str | None = None,
    by: Sequence[str] = (),
    pool: bool = False,
    visible: Iterable[Project] = (),
    with_findings: bool = True,
) -> Record:
    """For one reviewer of one project, its latest findings too. Advice is for the whole reviewer, split or not.

    It may draw on the `visible` projects, which must be only those that whoever asks may see.
    """
    agent = full_name(projects, agent) if agent else None
    everyone = agent_quality(projects, days, source=source)
    shown = agent_quality(projects, days, agent, source=source, by=by) if by else everyone
    shown = [each for each in shown if agent is None or each.key == agent_key(agent)]
    proposals = open_proposals(Q(project__in=projects, **({"agent": agent_key(agent)} if agent else {})))
    whole, standing = summed(shown), _Standing(projects, proposals)
    if pool:
        everyone, shown, visible = pooled(everyone), pooled(shown), ()
    elsewhere = partial(agent_quality, [each for each in visible if each not in projects], days, agent, source=source)
    advice = advise_each(everyone, elsewhere, standing.works)
    report: Record = {
        "agents": [standing.row(each, advice[each.project_id, each.key]) for each in shown],
        "totals": whole.figures(),
        "unpriced_runs": whole.unpriced_runs,
        "other_runs": None if agent else other_runs(projects, days, source=source),
        "proposals": proposals,
    }
    if agent and with_findings and len(projects) == 1:
        latest = list_findings(projects, _some(days, source, agent=agent))["findings"]
        report["findings"] = [{**row, "session_id": row["session"], "mark": row["mark"] or ""} for row in latest]
    if not agent:
        report["totals"].update(reviews=whole.totals["reviews"], reading_cost_usd=reading_cost(projects, days, source))
        report["not_counted"] = _not_counted(whole, everyone, source)
    return report


def summary_report(
    projects: Sequence[Project], days: int | None = None, *, source: str | None = None, visible: Iterable[Project] = ()
) -> Record:
    """What `report` prints and the dashboard shows. Its figures are the `totals` of the quality report."""
    quality = quality_report(projects, days, source=source, visible=visible)
    gravest_first, counts = list[Record](), Counter[str]()
    for rank, fate in product(("P0", "P1"), UNRESOLVED):  # one at a time, an index has them in order
        wanted = _some(days, source, severity=[rank], fate=[fate])
        if len(gravest_first) < LISTED_FINDINGS:
            gravest_first += list_findings(projects, wanted)["findings"]
        counts[fate] += wanted_findings(projects, wanted).count()
    later = _some(days, source, caught_later=True)
    caught = list_findings(projects, later)
    reviews = Review.objects.filter(project__in=projects, **({"source": source} if source else {}))
    since = reviews.aggregate(first=Min("started_at"))["first"]
    since = max(since, period_start(days)) if since and days else since
    return {
        "projects": [str(project) for project in projects],
        "days": days,
        "since": since and since.date().isoformat(),
        **quality["totals"],
        "agents": quality["agents"],
        "unresolved": gravest_first[:LISTED_FINDINGS],
        "unresolved_count": counts.total(),
        "unresolved_left": counts[Fate.LEFT],
        "caught_later": _with_reviews_before(caught["findings"]),
        "caught_later_count": wanted_findings(projects, later).count() if caught["next"] else len(caught["findings"]),
        "advice": _best_change(projects, quality["agents"], quality["proposals"]),
        "not_counted": quality["not_counted"],
    }


def _some(days: int | None, source: str | None, **which: Any) -> Wanted:
    return Wanted.model_construct(days=days, source=source, limit=LISTED_FINDINGS, **which)


class _Standing:
    """What is in force, and what is proposed, for each reviewer. A pooled one is of no project, and has neither."""

    def __init__(self, projects: Sequence[Project], proposals: Sequence[Record]) -> None:
        self.projects, ids = {each.pk: each for each in projects}, {each.key: each.pk for each in projects}
        live = Modification.objects.filter(project__in=projects).live().values_list("project_id", "agent", "kind")
        self.in_force = {(project_id, key): kind for project_id, key, kind in live}
        self.proposals = {(ids[row["project_key"]], agent_key(row["agent"])): row for row in proposals}

    def works(self, each: AgentQuality, advice: Advice) -> bool:
        who, kind = (each.project_id, each.key), KIND_OF_ADVICE[advice.action].name
        if (project := self.projects.get(each.project_id)) is None:
            return not why_never(each.key, kind)
        if who in self.in_force:
            return kind == EXCLUDE.name  # a reviewer has one override at a time, and only this is worth a revert
        is_proposed = self.proposals.get(who, {}).get("kind") == kind
        return kind != MODEL.name or is_proposed or not why_futile(project, each.key, kind, advice.change)

    def row(self, each: AgentQuality, advice: Advice) -> Record:
        who, project = (each.project_id, each.key), self.projects.get(each.project_id)
        override, proposal = self.in_force.get(who), self.proposals.get(who, {})
        if proposal.get("road") == "corrections":
            advice = Advice(Action.EXCLUDE, proposal["reason"])
        if override == EXCLUDE.name and advice.action != Action.EXCLUDE:
            advice = replace(advice, reason=f"It is excluded. {advice.reason}")
        return each.as_json() | {
            "project": project and str(project),
            "project_key": project and project.key,
            "proposed": proposal.get("kind") == EXCLUDE.name,
            "excluded": override == EXCLUDE.name,
            "proposal": proposal.get("kind"),
            "override": override,
            "advice": advice.action.value,
            "advice_reason": advice.reason,
        }


def _not_counted(whole: AgentQuality, everyone: Sequence[AgentQuality], source: str | None) -> Record:
    totals = whole.totals
    unread, has_bots = totals["unread_reviews"], any(each.is_bot for each in everyone)
    runs = round(unread * totals["runs"] / max(totals["reviews"], 1))
    return {
        "unread_reviews": unread,
        "cost_to_read_usd": round(likely_cost(unread, runs), 4),
        "unreadable_runs": totals["runs"] - totals["unfinished"] - totals["readable"],
        "unfinished_runs": totals["unfinished"],
        "unpriced_runs": whole.unpriced_runs,
        "not_seen": [NEVER_SEEN] if has_bots or source else [BOTS_NOT_SEEN, NEVER_SEEN],
    }


def _with_reviews_before(findings: Sequence[Record]) -> list[Record]:
    reviews = Review.objects.filter(pk__in=[row["missed_by"] for row in findings]).prefetch_related("runs")
    before = {}
    for review in reviews:
        names = sorted({run.name for run in review.runs.all() if run.job == "review"})
        before[review.pk] = {"id": review.pk, "started_at": review.started_at.isoformat(), "reviewers": names}
    return [{**row, "review_before": before.get(row["missed_by"] or 0)} for row in findings]


def _best_change(projects: Sequence[Project], agents: Sequence[Record], proposals: Sequence[Record]) -> Record | None:
    """A proposal comes first, since one command makes it. Then the weightiest advice, for the dearest reviewer."""
    if proposals:
        best = max(proposals, key=lambda r: (r.get("dollars_saved") or 0, r["kind"] == EXCLUDE.name, r.get("runs", 0)))
        order = KINDS[best["kind"]].words(best["agent"], best["change"]).order
        return _change(best, _ACTION_OF_KIND[best["kind"]].value, order, best["reason"])
    by_key, changes = {project.key: project for project in projects}, [r for r in agents if r["advice"] in CHANGES]
    for row in sorted(changes, key=lambda row: (CHANGES.index(row["advice"]), -(row["cost_usd"] or 0), -row["runs"])):
        key = agent_key(row["agent"])
        # A built-in type stands for many different reviews, so no one change fits it.
        if not row["override"] and not built_in_type(key) and key not in left_in_peace(by_key[row["project_key"]]):
            return _change(row, row["advice"], _ORDERS[row["advice"]].format(row["agent"]), row["advice_reason"])
    return None


def _change(row: Record, action: str, order: str, reason: str) -> Record:
    told = {"action": action, "order": order, "reason": reason, "saves": row.get("saves"), "proposal": row.get("id")}
    return {name: row[name] for name in ("agent", "project", "project_key")} | told
