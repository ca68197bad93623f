"""The page of a project's findings, and what every list of findings shares: filters, faults and buttons."""

from collections import defaultdict
from collections.abc import Container, Sequence

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from canaries.reporting.quality import UNRESOLVED
from evidence.admin.bases import Unindexed
from evidence.agents import agent_key
from evidence.listing import HEAVY
from evidence.models import AgentMonth, Fate, Finding, Mark
from evidence.quality import period_start
from evidence.wire.fields import Record
from evidence.wire.records import USEFUL
from interverse_site.console.query import Page, Scope, Switch

SEVERITIES = {
    "": ("Any severity", Q()),
    "serious": ("Serious", Q(severity__in=(0, 1))),
    **{str(rank): (f"P{rank}", Q(severity=rank)) for rank in range(4)},
    "unranked": ("Unranked", Q(severity=None)),
}
FATES = {
    "": ("Any fate", Q()),
    "unresolved": ("Unresolved", Q(fate__in=UNRESOLVED)),
    **{fate.value: (fate.label.capitalize(), Q(fate=fate)) for fate in Fate},
    "later": ("Caught later", Q(pk__in=Finding.objects.filter(missed_by__gt=0))),
}
# What each button says, and what it does.
MARKS = {
    Mark.FIXED.value: ("Fixed", "It was fixed, whatever was read. It counts for the reviewer."),
    Mark.LEFT.value: ("Not fixed", "It still stands. It counts as left, and is no correction."),
    Mark.NOT_A_FINDING.value: ("Not a finding", "The report was misread, as with praise. It counts nowhere."),
    USEFUL: ("Useful", "It was worth hearing, fixed or not. It counts for the reviewer, and keeps its fate."),
    Mark.WRONG.value: ("Wrong", "The reviewer was mistaken. It counts as dismissed, and as a correction."),
    Mark.DEPRIORITIZED.value: ("Deprioritized", "Not worth doing now. It counts as dismissed, and as a correction."),
    Mark.ALREADY_FIXED.value: ("Already fixed", "Fixed before the review. It counts as fixed, and as a correction."),
}
SEPARATING = "It was wrongly put with other findings. It gets a fault of its own, and no longer shares their fate."
JUST_MARKED = "just_marked"  # in the session: the finding on which a button was last pressed
UNRANKED_LAST = 4
ROWS, MOST_COUNTED, MOST_SEARCHED = 25, 1000, 20_000


class FindingFilter:
    def __init__(self, request: HttpRequest, severity: str = "", fate: str = "") -> None:
        self.severity = Switch(request, "severity", "Severity", SEVERITIES, severity)
        self.fate = Switch(request, "fate", "Fate", FATES, fate)
        self.condition = self.severity.value & self.fate.value
        self.is_set = bool(self.condition)


def finding_list(request: HttpRequest) -> HttpResponse:
    scope, chosen = Scope(request), FindingFilter(request, "serious", "unresolved")
    agent, words = (request.GET.get(name, "").replace("\0", "").strip()[:200] for name in ("agent", "q"))
    findings = Finding.objects.filter(scope.in_source, chosen.condition).order_by("-ts", "-id")
    if scope.chosen:
        findings = findings.alias(owner=Unindexed("project")).filter(owner=scope.chosen.pk)
    if scope.period.value:
        findings = findings.filter(ts__gte=period_start(scope.period.value))
    if agent:
        findings = findings.filter(project__in=scope.projects, agent=agent_key(agent))
    # No index serves a search, so it reads only the latest.
    searched_since = findings.values_list("ts", flat=True)[MOST_SEARCHED:].first() if words else None
    if searched_since:
        findings = findings.filter(ts__gte=searched_since)
    for word in words.split():
        findings = findings.filter(Q(title__icontains=word) | Q(detail__icontains=word) | Q(file__icontains=word))
    reviewers = AgentMonth.objects.filter(scope.in_project, findings__gt=0).values_list("agent", flat=True)
    listed = page_of_findings(request, findings, ROWS)
    has_more = (page := listed["findings"]).previous_url or page.next_url
    context = {
        "title": "Findings",
        "scope": scope,
        "filter": chosen,
        "agent": agent_key(agent),
        "reviewers": sorted({*reviewers.distinct(), agent_key(agent)} - {""}),
        "words": words,
        "searched_since": searched_since,
        "finding_count": findings.order_by().values("pk")[: MOST_COUNTED + 1].count() if has_more else len(page.rows),
        "most_counted": MOST_COUNTED,
        "project_names": {project.pk: str(project) for project in scope.projects} if scope.projects[1:] else {},
    }
    return render(request, "console/findings.html", context | listed)


def page_of_findings(request: HttpRequest, findings: QuerySet[Finding], size: int) -> Record:
    """Its ids come from an index, so that only its own rows are read."""
    page = Page(request, findings.values_list("pk", flat=True), size)
    loaded = load_findings(page.rows)
    page.rows = [loaded[pk] for pk in page.rows if pk in loaded]
    return {"findings": page} | marking(request, loaded)


def marking(request: HttpRequest, shown: Container[int]) -> Record:
    """A finding that a mark has taken out of the list is shown above it once, with its Undo."""
    marked = request.session.pop(JUST_MARKED, None)
    moved = load_findings([marked]).get(marked) if marked and marked not in shown else None
    return {"marks": MARKS, "separating": SEPARATING, "moved": moved}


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


def load_findings(ids: Sequence[int]) -> dict[int, Finding]:
    return Finding.objects.select_related("run", "missed_by").defer(*(f"run__{name}" for name in HEAVY)).in_bulk(ids)
