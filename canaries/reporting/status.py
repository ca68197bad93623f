"""Canaries, overrides, and where routing files disagree with them, as plain values for pages and commands."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from django.db.models import F, Q

from canaries.deciding.safeguards import limits_in
from canaries.judge.threshold import METRICS
from canaries.models import BlacklistEntry, Canary, Checkout, Modification, Proposal
from canaries.notify.notices import lifted_entries
from canaries.watch.outcome import figures_of, subject_of
from evidence.models import AgentDay, Project
from evidence.wire.fields import Record

SUBJECT = ("id", "change", "source", "status", "verdict_reason", "notes")
PROGRESS = ("uses_so_far", "window_uses", "target_uses", "uses_needed", "days_left")
MEANS = [f"{prefix}_{name}" for prefix in ("baseline", "avg") for name in METRICS]
TIMES = ("applied_at", "expected_on", "window_expires_at", "acknowledged_at")


@dataclass(frozen=True)
class Drift:
    """An override that the routing files disagree with."""

    override: Modification
    kind: str  # unwritten, lingering, gone or uncommitted
    checkouts: list[str]
    refusal: str = ""  # why the commit was not made

    def __str__(self) -> str:
        agent, places = self.override.group_id, ", ".join(self.checkouts)
        return {
            "unwritten": f"The {self.override.words.title} is pending: `override sync` in a checkout writes it.",
            "lingering": f"{agent} is reverted, but still listed in {places}: `override sync` there removes it.",
            "gone": f"{agent} has gone from the routing file in {places}: restore it, or run `override revert`.",
            "uncommitted": f"No commit was made in {places}: {self.refusal}. `override sync` there tries again.",
        }[self.kind]


def routing_drift(projects: Iterable[Project]) -> list[Drift]:
    """In two queries, however many projects."""
    by_id = {project.pk: project for project in projects}
    checkouts, overrides = defaultdict(list), defaultdict(list)
    for checkout in Checkout.objects.filter(project__in=by_id).order_by("id").current():
        checkouts[checkout.project_id].append(checkout)
    for override in Modification.objects.filter(project__in=by_id).routing().defer("entry").order_by("id"):
        override.project = by_id[override.project_id]
        overrides[override.project_id].append(override)
    drifts: list[Drift] = []
    for project_id, own in overrides.items():
        drifts += _disagreements(own, checkouts[project_id])
    return drifts


def _disagreements(overrides: Sequence[Modification], checkouts: Sequence[Checkout]) -> Iterator[Drift]:
    lifted = lifted_entries(overrides)
    for override in overrides:
        if override.status == Modification.Status.PENDING:
            yield Drift(override, "unwritten", [])
        elif override.status == Modification.Status.REVERTED:
            if holding := _holding(checkouts, lifted.intersection(override.entry_ids)):
                yield Drift(override, "lingering", holding)
        elif override.is_live and not _holding(checkouts, set(override.entry_ids)):
            read_since = [str(each) for each in checkouts if each.seen_at >= override.ts and not each.problem]
            if read_since:
                yield Drift(override, "gone", read_since)
    for checkout in checkouts:
        if checkout.refused_commit:  # it does not say of which change, so it is shown with the one decided last
            last = max(overrides, key=lambda override: (override.reverted_at or override.ts, override.pk))
            yield Drift(last, "uncommitted", [str(checkout)], checkout.refused_commit.rstrip("."))


def _holding(checkouts: Sequence[Checkout], entry_ids: set[str]) -> list[str]:
    return [str(checkout) for checkout in checkouts if not entry_ids.isdisjoint(checkout.entries)]


def overrides_report(projects: Sequence[Project]) -> Record:
    scope = Q(project__in=projects)
    overrides = Modification.objects.filter(scope).routing().select_related("project").order_by("-ts", "-id")
    canaries = dict(Canary.objects.filter(scope).order_by("id").values_list("modification_id", "status"))
    drift = {item.override.pk: str(item) for item in routing_drift(projects)}
    blacklist = BlacklistEntry.objects.filter(scope).order_by("pattern_key")
    return {
        "overrides": [
            {
                "project": str(override.project),
                "agent": override.group_id,
                "kind": override.kind,
                "change": override.change,
                "status": override.status,
                "canary": canaries.get(override.pk),
                "created": override.ts.isoformat(),
                "created_by": override.created_by,
                "reason": override.evidence_summary,
                "limits": limits_in(override.project, override.group_id, override.kind) if override.is_live else "",
                "note": drift.get(override.pk),
            }
            for override in overrides
        ],
        "proposals": open_proposals(scope),
        "blacklist": [{"agent": entry.pattern_key, "reason": entry.reason} for entry in blacklist],
    }


def open_proposals(scope: Q) -> list[Record]:
    proposals = Proposal.objects.open().filter(scope).select_related("project").order_by("id")
    return [
        {
            "id": proposal.pk,
            "project": str(proposal.project),
            "project_key": proposal.project.key,
            "agent": proposal.name,
            "kind": proposal.kind,
            "change": proposal.change,
            "road": proposal.road,
            "reason": proposal.reason,
            **proposal.preview,
        }
        for proposal in proposals
    ]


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
