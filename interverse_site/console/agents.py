"""The quality report, as a page and as CSV."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from canaries.models import Modification
from canaries.reporting.quality import quality_report
from evidence.agents import agent_key
from evidence.spreadsheet import quality_csv
from evidence.wire.fields import Record
from interverse_site.console.bars import fate_bar, score_bar, severity_bar
from interverse_site.console.paging import Pager
from interverse_site.console.scope import (
    Period,
    ProjectChoice,
    Switch,
    period_with_reviews,
    project_choice,
    source_choice,
    switch,
)

COLUMNS = {
    "agent": "Reviewer",
    "score": "Score",
    "runs": "Runs",
    "findings": "Findings",
    "unique_findings": "Only it",
    "fix_rate": "Fixed",
    "wrong_share": "Wrong",
    "cost_usd": "Cost",
    "cost_per_useful": "Per useful",
}
SORTABLE = (*COLUMNS, "tokens", "tokens_per_serious", "trend")
LEFT_ALIGNED = ("agent", "score", "findings", "trend")
DEFAULT_ORDER = "-score"
TRENDS = ("falling", "steady", "rising")
SPLITS = {"": "Whole", "model": "By model", "prompt_version": "By prompt"}


class Column(NamedTuple):
    label: str
    is_number: bool
    direction: str | None
    sort: str  # the order that a click asks for


def agent_list(request: HttpRequest) -> HttpResponse:
    choice, order = project_choice(request), _order(request)
    period = period_with_reviews(request, **choice.lookup)
    report = _report(request, choice, period)
    page = Pager(request, 50).page(report["agents"])
    ids = {project.key: project.pk for project in choice.known}
    live = {(each.project_id, each.agent): each for each in Modification.objects.filter(**choice.lookup).live()}
    agents = []
    for row in map(with_bars, page.rows):
        project_id = ids[row["project_key"]]
        agents.append(row | {"project_id": project_id, "live_override": live.get((project_id, row["key"]))})
    context = {
        "title": "Reviewers",
        "choice": choice,
        "period": period,
        "source": source_choice(request),
        "split": _split(request),
        "columns": [_column(name, order) for name in COLUMNS],
        "page": page,
        "agents": agents,
        "report": report,
    }
    return render(request, "console/agents.html", context)


def agents_csv(request: HttpRequest) -> HttpResponse:
    choice, split = project_choice(request), _split(request).key
    report = _report(request, choice, period_with_reviews(request, **choice.lookup))
    text = quality_csv(report["agents"], [split] if split else [])
    headers = {"Content-Disposition": 'attachment; filename="agents.csv"'}
    return HttpResponse(text, content_type="text/csv; charset=utf-8", headers=headers)


def with_bars(agent: Record) -> Record:
    """A row of the report, with what the templates add to it."""
    cost = agent.get("cost_usd")
    return agent | {
        "key": agent_key(agent["agent"]),
        "score_bar": score_bar(agent),
        "mix": severity_bar(agent),
        "fates": fate_bar(agent),
        "cost_per_run": None if cost is None else cost / (agent["runs"] - agent["unpriced_runs"]),
        "is_wasted": _is_wasted(agent, "cost_per_useful"),
    }


def _report(request: HttpRequest, choice: ProjectChoice, period: Period) -> Record:
    source, split = source_choice(request).value, _split(request).key
    report = quality_report(choice.projects, period.days, source=source, by=[split] if split else [])
    return report | {"agents": _sorted(report["agents"], _order(request))}


def _split(request: HttpRequest) -> Switch:
    return switch(request, "by", "Split each reviewer", SPLITS)


def _order(request: HttpRequest) -> str:
    asked = request.GET.get("sort", "")
    return asked if asked.removeprefix("-") in SORTABLE else DEFAULT_ORDER


def _sorted(agents: Sequence[Record], order: str) -> list[Record]:
    """What is unknown comes last, in either direction."""
    column = order.removeprefix("-")
    known, unknown = [], []
    for agent in agents:
        if _sort_value(agent, column) is None:
            unknown.append(agent)
        else:
            known.append(agent)
    known.sort(key=lambda agent: _sort_value(agent, column), reverse=order.startswith("-"))
    return known + unknown


def _sort_value(agent: Record, column: str) -> Any:
    if column == "agent":
        return agent_key(agent["agent"])
    if column == "trend" and agent["trend"]:
        return TRENDS.index(agent["trend"])
    return math.inf if _is_wasted(agent, column) else agent[column]


def _is_wasted(agent: Record, column: str) -> bool:
    """Whether it spent tokens and found none of what the column divides by. That is the worst value, not unknown."""
    if not agent.get("tokens") or not agent["readable"]:
        return False
    if column == "cost_per_useful":
        return agent.get("useful") == 0
    return column == "tokens_per_serious" and agent[column] is None


def _column(name: str, order: str) -> Column:
    """A click turns the order round. On another column it sorts names from A, and figures from the largest."""
    ascending, descending = name, f"-{name}"
    if order == ascending:
        direction, on_click = "ascending", descending
    elif order == descending:
        direction, on_click = "descending", ascending
    else:
        direction, on_click = None, ascending if name == "agent" else descending
    return Column(COLUMNS[name], name not in LEFT_ALIGNED, direction, on_click)
