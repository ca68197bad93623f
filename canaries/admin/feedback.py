"""Shows what a change said, or why it was refused, as Django messages. The console and the admin both use it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest

from canaries.overrides import Result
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
    except (Refusal, OSError) as error:
        messages.error(request, str(error))
