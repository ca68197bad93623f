"""Findings as the pages show them: filtered, with those of one fault together, and with the evidence for each fate."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.http import HttpRequest

from evidence.models import Fate, Finding, FindingQuerySet, Source
from interverse_site.console.scope import Switch, switch

SEVERITIES = {"": "Any severity", "0": "P0", "1": "P1", "2": "P2", "3": "P3", "unranked": "Unranked"}
FATES = {"": "Any fate"} | {fate.value: fate.label.capitalize() for fate in Fate}
UNRANKED_LAST = 4

DECLINED = "The model or the person said that this is wrong, or will not be done."
EVIDENCE = {
    "person": "A person's mark settled this fault.",
    "tool": "The session reported this outcome with its findings tool.",
    "check": "Another agent checked it.",
    "edit": "The session then edited the place or the code that it names.",
    "edit+words": "The session edited what it names, and said that it was fixed.",
}
EVIDENCE_BY_FATE = {
    (Fate.FIXED.value, "words"): "The model said that it fixed this.",
    (Fate.DISMISSED.value, "words"): DECLINED,
    (Fate.DISMISSED.value, "edit+words"): DECLINED,
    (Fate.DISMISSED.value, "check"): "Another agent checked it, and refuted it.",
}
WITHOUT_EVIDENCE = {
    Fate.LEFT.value: "The session went on to other work, and neither fixed nor dismissed it.",
    Fate.OPEN.value: "Nothing shows yet what became of it.",
}


@dataclass(frozen=True)
class FindingFilter:
    severity: Switch
    fate: Switch

    @property
    def is_set(self) -> bool:
        return bool(self.severity.key or self.fate.key)

    def narrow(self, findings: FindingQuerySet) -> FindingQuerySet:
        if self.severity.key == "unranked":
            findings = findings.filter(severity=None)
        elif self.severity.key:
            findings = findings.filter(severity=int(self.severity.key))
        return findings.filter(fate=self.fate.key) if self.fate.key else findings


def finding_filter(request: HttpRequest) -> FindingFilter:
    return FindingFilter(switch(request, "severity", "Severity", SEVERITIES), switch(request, "fate", "Fate", FATES))


def faults_among(findings: QuerySet[Finding]) -> list[list[int]]:
    """The ids of each fault's findings. The most severe come first, and then those that more reviewers made."""
    rows = findings.values_list("pk", "run__review", "fault", "severity").order_by()
    rank = {pk: UNRANKED_LAST if severity is None else severity for pk, _, _, severity in rows}
    faults = defaultdict(list)
    for pk, review, fault, _ in rows:
        faults[review, fault].append(pk)
    for ids in faults.values():
        ids.sort(key=lambda pk: (rank[pk], pk))
    return sorted(faults.values(), key=lambda ids: (rank[ids[0]], -len(ids), ids[0]))


def load_faults(faults: Sequence[list[int]]) -> list[list[Finding]]:
    rows = Finding.objects.select_related("run").defer("run__seen_fates", "run__usage")
    by_id = rows.in_bulk([pk for ids in faults for pk in ids])
    return [[by_id[pk] for pk in ids if pk in by_id] for ids in faults]


def fate_evidence(finding: Finding) -> str:
    if finding.fate == Fate.OPEN and finding.run.source == Source.CI:
        return "It was made in CI, so it stays open until someone marks it."
    if particular := EVIDENCE_BY_FATE.get((finding.fate, finding.fate_basis)):
        return particular
    return WITHOUT_EVIDENCE.get(finding.fate) or EVIDENCE.get(finding.fate_basis, "")
