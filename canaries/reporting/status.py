"""Canaries as plain values, for commands here or on a laptop."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from django.db.models import F, Q

from canaries.judge.threshold import METRICS
from canaries.models import Canary, Checkout
from canaries.reporting.overrides import open_proposals, routing_drift
from canaries.watch.outcome import figures_of, subject_of
from evidence.models import AgentDay, Project
from evidence.wire.fields import Record


def status_report(projects: Sequence[Project]) -> Record:
    scope = Q(project__in=projects)
    warnings = [warning for project in projects for warning in project.settings_warnings]
    warnings += [checkout.problem for checkout in Checkout.objects.filter(scope).exclude(problem="").current()]
    return {
        "canaries": [_canary(canary) for canary in Canary.objects.filter(scope).for_lists()],
        "has_evidence": AgentDay.objects.filter(scope).exists(),
        "proposals": open_proposals(scope),
        "pending": [
            {"agent": drift.override.group_id, "kind": drift.kind, "checkouts": drift.checkouts, "text": str(drift)}
            for drift in routing_drift(projects)
        ],
        "warnings": warnings,
    }


def claim_unreported() -> list[Canary]:
    """Outcomes that `evaluate_canaries` has not printed. Of two runs at once, one gets each."""
    closed = Canary.objects.exclude(status=Canary.Status.ACTIVE)
    claimed = []
    for canary in closed.exclude(reported_status=F("status")).for_lists():
        unclaimed = closed.filter(pk=canary.pk, reported_status=canary.reported_status)
        if unclaimed.update(reported_status=canary.status):
            claimed.append(canary)
    return claimed


def evaluation_rows(canaries: Iterable[Canary]) -> list[Record]:
    return [
        {
            "canary_id": canary.pk,
            "project": str(canary.project),
            "agent": canary.group_id,
            "kind": canary.kind,
            "cause": canary.cause or None,
            "status": "monitoring" if canary.status == Canary.Status.ACTIVE else canary.status,
            "reason": canary.verdict_reason,
            "sample_count": canary.sample_count,
            **canary.effect.as_json(),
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
        "project": str(canary.project),
        "agent": canary.group_id,
        "kind": canary.kind,
        "change": canary.change,
        "subject": subject_of(canary),
        "source": canary.source,
        "cause": canary.cause or None,
        "metrics": figures_of(canary),
        **canary.effect.as_json(),
        "expected_on": canary.expected_on and canary.expected_on.isoformat(),
        "acknowledged_by": canary.acknowledged_by or None,
        "in_force": bool(canary.modification and canary.modification.is_live),
        "judge": "statistical" if canary.is_statistical else "threshold",
        **{name: getattr(canary, name) for name in (*plain, "verdict_reason", *means, "notes")},
        **{name: _iso(getattr(canary, name)) for name in ("applied_at", "window_expires_at", "acknowledged_at")},
    }


def _iso(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat() if moment else None
