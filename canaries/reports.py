"""Canaries, overrides and quality as plain values, for commands here or on a laptop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from django.db.models import F, Q

from canaries.models import BlacklistEntry, Canary, Checkout, Modification, Proposal
from canaries.records import METRICS
from evidence.models import AgentDay, Project
from evidence.quality import agent_quality, findings_of
from evidence.wire.fields import Record

LISTED_FINDINGS = 30


@dataclass(frozen=True)
class Drift:
    """An override that the routing files disagree with."""

    override: Modification
    kind: str  # unwritten, lingering or gone
    checkouts: list[str]

    def __str__(self) -> str:
        agent, places = self.override.group_id, ", ".join(self.checkouts)
        return {
            "unwritten": f"The exclusion of {agent} is pending: `override sync` in a checkout writes it.",
            "lingering": f"{agent} is reverted, but still listed in {places}: `override sync` there removes it.",
            "gone": f"{agent} has gone from the routing file in {places}: restore it, or run `override revert`.",
        }[self.kind]


def routing_drift(projects: Iterable[Project]) -> list[Drift]:
    """In two queries, however many projects."""
    scope = Q(project__in=projects)
    checkouts = defaultdict(list)
    for checkout in Checkout.objects.filter(scope).order_by("id").current():
        checkouts[checkout.project_id].append(checkout)
    overrides = list(Modification.objects.filter(scope).routing().select_related("project").order_by("id"))
    live = {(o.project_id, name) for o in overrides if o.is_live for name in o.entry_ids}
    found = (_drift(override, checkouts[override.project_id], live) for override in overrides)
    return [drift for drift in found if drift]


def _drift(override: Modification, checkouts: list[Checkout], live: set[tuple[int, str]]) -> Drift | None:
    if override.status == Modification.Status.PENDING:
        return Drift(override, "unwritten", [])
    ids = {name for name in override.entry_ids if override.is_live or (override.project_id, name) not in live}
    holding = [str(checkout) for checkout in checkouts if ids.intersection(checkout.entries)]
    if override.status == Modification.Status.REVERTED and holding:
        return Drift(override, "lingering", holding)
    lacking = [str(checkout) for checkout in checkouts if checkout.seen_at >= override.ts and not checkout.problem]
    return Drift(override, "gone", lacking) if override.is_live and lacking and not holding else None


def status_report(projects: Sequence[Project]) -> Record:
    scope = Q(project__in=projects)
    problems = Checkout.objects.filter(scope).exclude(problem="").current()
    return {
        "canaries": [_canary(canary) for canary in Canary.objects.filter(scope).for_lists()],
        "has_evidence": AgentDay.objects.filter(scope).exists(),
        "proposals": _proposals(scope),
        "pending": [
            {"agent": d.override.group_id, "kind": d.kind, "checkouts": d.checkouts, "text": str(d)}
            for d in routing_drift(projects)
        ],
        "warnings": [*(w for p in projects for w in p.settings_warnings), *(checkout.problem for checkout in problems)],
    }


def overrides_report(projects: Sequence[Project]) -> Record:
    scope = Q(project__in=projects)
    overrides = Modification.objects.filter(scope).routing().select_related("project").order_by("-ts", "-id")
    canaries = dict(Canary.objects.filter(scope).order_by("id").values_list("modification_id", "status"))
    drift = {item.override.pk: str(item) for item in routing_drift(projects)}
    blacklist = BlacklistEntry.objects.filter(scope).order_by("pattern_key")
    return {
        "overrides": [
            {
                "project": override.project.name,
                "agent": override.group_id,
                "status": override.status,
                "canary": canaries.get(override.pk),
                "created": override.ts.isoformat(),
                "created_by": override.created_by,
                "reason": override.evidence_summary,
                "note": drift.get(override.pk),
            }
            for override in overrides
        ],
        "proposals": _proposals(scope),
        "blacklist": [{"agent": entry.pattern_key, "reason": entry.reason} for entry in blacklist],
    }


def quality_report(projects: Sequence[Project], days: int | None = None, agent: str | None = None) -> Record:
    """For one agent of one project, its latest findings too."""
    scope, names = Q(project__in=projects), {p.pk: {"project": p.name, "project_key": p.key} for p in projects}
    proposed = set(Proposal.objects.open().filter(scope).values_list("project_id", "agent"))
    excluded = set(Modification.objects.filter(scope).live().values_list("project_id", "agent"))
    agents = [
        quality.as_json()
        | names[quality.project_id]
        | {
            "proposed": (quality.project_id, quality.key) in proposed,
            "excluded": (quality.project_id, quality.key) in excluded,
        }
        for quality in agent_quality(projects, days, agent)
    ]
    report: Record = {"agents": agents}
    if agent and len(projects) == 1:
        report["findings"] = [
            {
                "id": finding.pk,
                "session_id": finding.verdict.session_id,
                "ts": finding.ts.isoformat(),
                "severity": finding.rank,
            }
            | {name: getattr(finding, name) for name in ("label", "title", "file", "line", "convergence", "mark")}
            for finding in findings_of(projects[0], agent, days)[:LISTED_FINDINGS]
        ]
    return report


def claim_unreported() -> list[Canary]:
    """Outcomes that `evaluate_canaries` has not printed. Of two runs at once, one gets each."""
    closed = Canary.objects.exclude(status=Canary.Status.ACTIVE)
    return [
        canary
        for canary in closed.exclude(reported_status=F("status")).for_lists()
        if closed.filter(pk=canary.pk, reported_status=canary.reported_status).update(reported_status=canary.status)
    ]


def evaluation_rows(canaries: Iterable[Canary]) -> list[Record]:
    return [
        {
            "canary_id": canary.pk,
            "project": canary.project.name,
            "agent": canary.group_id,
            "status": "monitoring" if canary.status == Canary.Status.ACTIVE else canary.status,
            "reason": canary.verdict_reason,
            "sample_count": canary.sample_count,
            "metrics": {
                "baseline": {name: getattr(canary, f"baseline_{name}") for name in METRICS},
                "current": {name: getattr(canary, f"avg_{name}") for name in METRICS},
            },
        }
        for canary in canaries
    ]


def _canary(canary: Canary) -> Record:
    plain = ("status", "uses_so_far", "window_uses", "target_uses", "uses_needed", "days_left", "sample_count")
    means = (f"{prefix}_{name}" for prefix in ("baseline", "avg") for name in METRICS)
    return {
        "id": canary.pk,
        "project_key": canary.project.key,
        "project": canary.project.name,
        "agent": canary.group_id,
        "in_force": bool(canary.modification and canary.modification.is_live),
        "judge": "statistical" if canary.is_statistical else "threshold",
        **{name: getattr(canary, name) for name in (*plain, "verdict_reason", *means, "metrics", "notes")},
        **{name: _iso(getattr(canary, name)) for name in ("applied_at", "window_expires_at", "acknowledged_at")},
    }


def _proposals(scope: Q) -> list[Record]:
    proposals = Proposal.objects.open().filter(scope).select_related("project").order_by("id")
    return [
        {
            "project": p.project.name,
            "project_key": p.project.key,
            "agent": p.name,
            "road": p.road,
            "reason": p.reason,
            **p.preview,
        }
        for p in proposals
    ]


def _iso(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat() if moment else None
