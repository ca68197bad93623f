"""Shows what a change said, or why it was refused, as Django messages. The console and the admin both use it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from canaries.models import Modification
from canaries.overrides import Result
from canaries.refusals import NeedsConfirmation, NewerOverride
from evidence.db.database import database_errors
from signals.base.refusal import Refusal


def show_result(request: HttpRequest, result: Result) -> None:
    if result.messages:
        messages.success(request, " ".join(result.messages))
    for warning in result.warnings:
        messages.warning(request, warning)


@contextmanager
def refusals_shown(request: HttpRequest) -> Iterator[None]:
    try:
        with database_errors():
            yield
    except NewerOverride as refusal:
        newer = override_url(Modification.objects.get(pk=refusal.override_id))
        messages.warning(request, format_html('{} <a href="{}">Open the newer override</a>', refusal, newer))
    except NeedsConfirmation as refusal:
        messages.error(request, f"{refusal} Tick the box to go ahead all the same.")
    except (Refusal, OSError) as error:
        messages.error(request, str(error))


def override_url(override: Modification) -> str:
    """Its canary's page, or its agent's while it has no canary."""
    canary_id = override.canary_set.values_list("pk", flat=True).last()
    if canary_id is None:
        return reverse("agent", args=[override.project_id, override.agent])
    return reverse("canary", args=[canary_id])
