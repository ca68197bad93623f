"""Canaries as plain values, for commands here or on a laptop."""

from collections.abc import Iterable, Sequence

from django.db.models import F, Q

from canaries.judge.threshold import METRICS
from canaries.models import Canary, Checkout
from canaries.reporting.overrides import open_proposals, routing_drift
from canaries.watch.outcome import figures_of, subject_of
from evidence.models import AgentDay, Project
from evidence.wire.fields import Record

SUBJECT = ("id", "change", "source", "status", "verdict_reason", "notes")
PROGRESS = ("uses_so_far", "window_uses", "target_uses", "uses_needed", "days_left")
MEANS = [f"{prefix}_{name}" for prefix in ("baseline", "avg") for name in METRICS]
TIMES = ("applied_at", "expected_on", "window_expires_at", "acknowledged_at")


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
            **_outline(canary),
            "status": "monitoring" if canary.status == Canary.Status.ACTIVE else canary.status,
            "reason": canary.verdict_reason,
            "metrics": {
                "baseline": {name: getattr(canary, f"baseline_{name}") for name in METRICS},
                "current": {name: getattr(canary, f"avg_{name}") for name in METRICS},
            },
        }
        for canary in canaries
    ]


def _canary(canary: Canary) -> Record:
    times = {name: getattr(canary, name) for name in TIMES}
    return {
        **{name: getattr(canary, name) for name in (*SUBJECT, *PROGRESS, *MEANS)},
        **{name: moment and moment.isoformat() for name, moment in times.items()},
        **_outline(canary),
        "project_key": canary.project.key,
        "subject": subject_of(canary),
        "metrics": figures_of(canary),
        "acknowledged_by": canary.acknowledged_by or None,
        "in_force": bool(canary.modification and canary.modification.is_live),
        "judge": "statistical" if canary.is_statistical else "threshold",
    }


def _outline(canary: Canary) -> Record:
    whose = {"project": str(canary.project), "agent": canary.group_id, "kind": canary.kind}
    return whose | {"cause": canary.cause or None, "sample_count": canary.sample_count, **canary.effect.as_json()}
