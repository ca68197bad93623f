"""The quality report, as a page and as CSV."""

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
from interverse_site.cli.pages import UNKNOWN
from interverse_site.cli.quality_text import cost_per_fix, fold
from interverse_site.console.bars import fate_bar, score_bar, severity_bar
from interverse_site.console.paging import Pager
from interverse_site.console.scope import (
    Period,
    ProjectChoice,
    Switch,
    period_choice,
    project_choice,
    source_choice,
    switch,
)

COLUMNS = {
    "agent": "Reviewer",
    "runs": "Runs",
    "fixes_per_run": "Fixes per run",
    "fix_rate": "Fixed (95%)",
    "cost_per_fix": "Cost per fix",
    "cost_usd": "Cost",
    "findings": "Findings",
    "unique_findings": "Only it",
    "score": "Score",
}
LEFT_ALIGNED = ("agent", "score", "findings")
DEFAULT_ORDER = "-score"
SPLITS = {"": "Whole", "model": "By model", "prompt_version": "By prompt"}


class Column(NamedTuple):
    label: str
    is_number: bool
    direction: str | None
    sort: str  # the order that a click asks for


def agent_list(request: HttpRequest) -> HttpResponse:
    choice, order = project_choice(request), _order(request)
    period = period_choice(request)
    report = _report(request, choice, period)
    shown, folded = (report["agents"], []) if "unfold" in request.GET else fold(report["agents"])
    page = Pager(request, 50).page(shown)
    context = {
        "title": "Reviewers",
        "choice": choice,
        "period": period,
        "source": source_choice(request),
        "split": _split(request),
        "columns": [_column(name, order) for name in COLUMNS],
        "page": page,
        "agents": with_links(page.rows, choice),
        "folded": folded,
        "report": report,
    }
    return render(request, "console/agents.html", context)


def agents_csv(request: HttpRequest) -> HttpResponse:
    choice, split = project_choice(request), _split(request).key
    report = _report(request, choice, period_choice(request))
    text = quality_csv(report["agents"], [split] if split else [])
    headers = {"Content-Disposition": 'attachment; filename="agents.csv"'}
    return HttpResponse(text, content_type="text/csv; charset=utf-8", headers=headers)


def with_links(agents: Sequence[Record], choice: ProjectChoice) -> list[Record]:
    """Rows of a table of reviewers."""
    ids = {project.key: project.pk for project in choice.known}
    live = {(each.project_id, each.agent): each for each in Modification.objects.filter(**choice.lookup).live()}
    rows = []
    for row in map(with_bars, agents):
        project_id = ids[row["project_key"]]
        rows.append(row | {"project_id": project_id, "live_override": live.get((project_id, row["key"]))})
    return rows


def with_bars(agent: Record) -> Record:
    """A row of the report, with what the templates add to it."""
    cost = agent["cost_usd"]
    return agent | {
        "key": agent_key(agent["agent"]),
        "score_bar": score_bar(agent),
        "mix": severity_bar(agent),
        "fates": fate_bar(agent),
        "cost_per_run": None if cost is None else cost / (agent["runs"] - agent["unpriced_runs"]),
    }


def _report(request: HttpRequest, choice: ProjectChoice, period: Period) -> Record:
    source, split = source_choice(request).value, _split(request).key
    by = [split] if split else []
    report = quality_report(choice.projects, period.days, source=source, by=by, visible=choice.known)
    return report | {"agents": _sorted(report["agents"], _order(request))}


def _split(request: HttpRequest) -> Switch:
    return switch(request, "by", "Split each reviewer", SPLITS)


def _order(request: HttpRequest) -> str:
    asked = request.GET.get("sort", "")
    return asked if asked.removeprefix("-") in COLUMNS else DEFAULT_ORDER


def _sorted(agents: Sequence[Record], order: str) -> list[Record]:
    """What is unknown comes last, in either direction. They come ranked, so that one lucky run does not lead."""
    column = order.removeprefix("-")
    known = [agent for agent in agents if _sort_value(agent, column) is not None]
    if column != "score":
        known.sort(key=lambda agent: _sort_value(agent, column), reverse=order.startswith("-"))
    elif order != DEFAULT_ORDER:
        known.reverse()
    return known + [agent for agent in agents if _sort_value(agent, column) is None]


def _sort_value(agent: Record, column: str) -> Any:
    if column == "cost_per_fix" and agent[column] is None and cost_per_fix(agent) != UNKNOWN:
        return math.inf  # it cost money and got nothing fixed
    return agent_key(agent["agent"]) if column == "agent" else agent[column]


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
