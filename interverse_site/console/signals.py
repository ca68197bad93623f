"""The console's page of live signals and companions. Both are read from this machine's files."""

import time
from datetime import UTC, datetime

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from signals.companions.survey import draw, has_companion, reasons_to_install, survey
from signals.live.budget import TIER_STEPS
from signals.live.live_sessions import live_sessions
from signals.live.pressure import PERCENT_STEPS


def signals_page(request: HttpRequest) -> HttpResponse:
    now, graph = time.time(), survey()
    missing = [node for node in graph["nodes"] if node["status"] == "missing" and node["wanted_by"]]
    context = {
        "title": "Signals",
        "sessions": [(each, datetime.fromtimestamp(now - each.age_seconds, UTC)) for each in live_sessions(now)],
        "pressure_steps": PERCENT_STEPS,
        "budget_steps": TIER_STEPS,
        "has_companion": has_companion(graph["nodes"]),
        "drawing": draw(graph["nodes"], graph["edges"]),
        "edges": graph["edges"],
        "missing": [node | {"reasons": reasons_to_install(node, graph["edges"])} for node in missing],
    }
    return render(request, "console/signals.html", context)
