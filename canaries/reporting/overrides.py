"""A project's overrides, and where routing files disagree with them, as plain values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Q

from canaries.deciding.limits import limits_of_override
from canaries.deciding.proposal_list import open_proposals
from canaries.models import BlacklistEntry, Canary, Checkout, Modification
from evidence.models import Project
from evidence.wire.fields import Record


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
    scope = Q(project__in=projects)
    checkouts = defaultdict(list)
    for checkout in Checkout.objects.filter(scope).order_by("id").current():
        checkouts[checkout.project_id].append(checkout)
    overrides = list(Modification.objects.filter(scope).routing().select_related("project").order_by("id"))
    live = {(o.project_id, name) for o in overrides if o.is_live for name in o.entry_ids}
    found = (_drift(override, checkouts[override.project_id], live) for override in overrides)
    drifts = [drift for drift in found if drift]
    last_decided = {o.project_id: o for o in sorted(overrides, key=lambda o: o.reverted_at or o.ts)}
    for project_id, override in last_decided.items():
        for checkout in checkouts[project_id]:
            if checkout.refused_commit:
                drifts.append(Drift(override, "uncommitted", [str(checkout)], checkout.refused_commit.rstrip(".")))
    return drifts


def _drift(override: Modification, checkouts: list[Checkout], live: set[tuple[int, str]]) -> Drift | None:
    if override.status == Modification.Status.PENDING:
        return Drift(override, "unwritten", [])
    ids = {name for name in override.entry_ids if override.is_live or (override.project_id, name) not in live}
    holding = [str(checkout) for checkout in checkouts if ids.intersection(checkout.entries)]
    if override.status == Modification.Status.REVERTED and holding:
        return Drift(override, "lingering", holding)
    lacking = [str(checkout) for checkout in checkouts if checkout.seen_at >= override.ts and not checkout.problem]
    return Drift(override, "gone", lacking) if override.is_live and lacking and not holding else None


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
                "limits": limits_of_override(override) if override.is_live else "",
                "note": drift.get(override.pk),
            }
            for override in overrides
        ],
        "proposals": open_proposals(scope),
        "blacklist": [{"agent": entry.pattern_key, "reason": entry.reason} for entry in blacklist],
    }
