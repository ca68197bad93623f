"""The quality report, as a page and as CSV."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from canaries.quality_report import quality_report
from evidence.agents import agent_key
from evidence.spreadsheet import to_csv
from evidence.wire.fields import Record
from hooks.cli.quality_text import QUALITY_COLUMNS
from interverse_site.console.bars import score_bar, severity_bar
from interverse_site.console.paging import Pager
from interverse_site.console.scope import ProjectChoice, period_choice, project_choice

COLUMNS = {
    "agent": "Agent",
    "score": "Score",
    "runs": "Runs",
    "findings": "Findings",
    "unique_findings": "Only it",
    "wrong_share": "Wrong",
    "tokens": "Tokens",
    "tokens_per_serious": "Per serious",
    "trend": "Trend",
}
LEFT_ALIGNED = ("agent", "score", "findings", "trend")
DEFAULT_ORDER = "-score"
TRENDS = ("falling", "steady", "rising")


def agent_list(request: HttpRequest) -> HttpResponse:
    choice = project_choice(request)
    page = Pager(request, 50).page(_report(request, choice))
    ids = {project.key: project.pk for project in choice.known}
    context = {
        "title": "Agents",
        "choice": choice,
        "period": period_choice(request),
        "order": _order(request),
        "columns": [_column(name, _order(request)) for name in COLUMNS],
        "page": page,
        "agents": [with_bars(agent) | {"project_id": ids[agent["project_key"]]} for agent in page.rows],
    }
    return render(request, "console/agents.html", context)


def agents_csv(request: HttpRequest) -> HttpResponse:
    text = to_csv(QUALITY_COLUMNS, _report(request, project_choice(request)))
    headers = {"Content-Disposition": 'attachment; filename="agents.csv"'}
    return HttpResponse(text, content_type="text/csv; charset=utf-8", headers=headers)


def with_bars(agent: Record) -> Record:
    return agent | {"key": agent_key(agent["agent"]), "score_bar": score_bar(agent), "mix": severity_bar(agent)}


def _report(request: HttpRequest, choice: ProjectChoice) -> list[Record]:
    return _sorted(quality_report(choice.projects, period_choice(request).days)["agents"], _order(request))


def _order(request: HttpRequest) -> str:
    asked = request.GET.get("sort", "")
    return asked if asked.removeprefix("-") in COLUMNS else DEFAULT_ORDER


def _sorted(agents: Sequence[Record], order: str) -> list[Record]:
    """What is unknown comes last, in either direction."""
    column = order.removeprefix("-")

    def value(agent: Record) -> Any:
        return TRENDS.index(agent[column]) if column == "trend" else agent[column]

    known = [agent for agent in agents if agent[column] is not None]
    known.sort(key=(lambda agent: agent_key(agent["agent"])) if column == "agent" else value, reverse=order != column)
    return known + [agent for agent in agents if agent[column] is None]


def _column(name: str, order: str) -> Record:
    first, second = (name, f"-{name}") if name == "agent" else (f"-{name}", name)
    return {
        "label": COLUMNS[name],
        "is_number": name not in LEFT_ALIGNED,
        "direction": {name: "ascending", f"-{name}": "descending"}.get(order),
        "sort": second if order == first else first,
    }
