"""The list of canaries, and the page of one."""

from __future__ import annotations

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from canaries.ledger import main_routing_file
from canaries.models import Canary, Decision
from canaries.overrides_report import routing_drift
from canaries.watch.outcome import outcome_remarks
from evidence.wire.fields import Record
from interverse_site.console.charts import chart_of, interval_of, unit_of
from interverse_site.console.comparison import compare
from interverse_site.console.paging import Pager
from interverse_site.console.scope import project_choice


def canary_list(request: HttpRequest) -> HttpResponse:
    choice = project_choice(request)
    page = Pager(request, 50).page(Canary.objects.filter(**choice.lookup).for_lists())
    return render(request, "console/canaries.html", {"title": "Canaries", "choice": choice, "page": page})


def canary_page(request: HttpRequest, pk: int) -> HttpResponse:
    canary = get_object_or_404(Canary.objects.select_related("project", "modification"), pk=pk)
    metrics, readings = compare(canary)
    history = Decision.objects.filter(modification=canary.modification_id or 0)
    context = {
        "title": f"Canary for {canary.group_id}",
        "canary": canary,
        "project": canary.project,
        "override": canary.modification,
        "remarks": outcome_remarks(canary),
        "metrics": [
            _shown(metric) | {"chart": chart_of(metric, column, readings)} for column, metric in enumerate(metrics)
        ],
        "before": [reading for reading in readings if not reading.is_after],
        "after": [reading for reading in readings if reading.is_after and not reading.left_out],
        "sessions": Pager(request, 15).page(readings[::-1]),
        "history": list(history.order_by("-ts", "-id")),
        "drift": [drift for drift in routing_drift([canary.project]) if drift.override == canary.modification],
        "file": main_routing_file(canary.project),
    }
    return render(request, "console/canary.html", context)


def _shown(metric: Record) -> Record:
    """The judge's sentence gives the figures, which the page shows itself, and then what it makes of them."""
    finding = metric.get("sentence", "").partition("; ")[2]
    return metric | {"finding": finding, "interval": interval_of(metric), "unit": unit_of(metric)}
