"""A double click sends one form twice, and the browser shows only the second answer. This makes it repeat the first."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.cache.backends.filebased import FileBasedCache
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from canaries.models import Decision
from signals.base.files import Lock
from signals.base.home import home_path

REMEMBERED_SECONDS = 120
# Longer than a decision can take, with its waits for the routing file and for git's hooks.
WAIT_SECONDS = 180


class Answer(NamedTuple):
    location: str
    said: list[tuple[int, str]]
    latest_decision: int | None


def answered_once(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a view that changes something and redirects. Its answer is repeated only while no later decision exists."""

    @wraps(view)
    def once(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method != "POST":
            return view(request, *args, **kwargs)
        with Lock(home_path("answers", f"{request.user.pk}.lock"), WAIT_SECONDS):
            answers = FileBasedCache(home_path("answers"), {"TIMEOUT": REMEMBERED_SECONDS})
            key, before = _form_key(request), _latest_decision()
            first: Answer | None = answers.get(key)
            if first and first.latest_decision == before:
                _take_messages(request)  # the first answer's own, if its cookie arrived
                _say(request, first.said)
                return HttpResponseRedirect(first.location)
            response = view(request, *args, **kwargs)
            if isinstance(response, HttpResponseRedirect):
                answer = Answer(response.url, _take_messages(request), _latest_decision())
                _say(request, answer.said)
                if answer.latest_decision != before or _is_plain_success(request, answer):
                    answers.set(key, answer)
            return response

    return once


def _is_plain_success(request: HttpRequest, answer: Answer) -> bool:
    """Such as a retried commit, which logs no decision. Only the token tells a second click from a new request."""
    levels = {level for level, _ in answer.said}
    return levels == {messages.SUCCESS} and "csrfmiddlewaretoken" in request.POST


def _form_key(request: HttpRequest) -> str:
    """The CSRF token among the fields differs each time that a page is shown."""
    form = (request.user.pk, request.get_full_path(), sorted(request.POST.lists()))
    return hashlib.sha256(ascii(form).encode()).hexdigest()


def _latest_decision() -> int | None:
    return Decision.objects.order_by("id").values_list("id", flat=True).last()


def _take_messages(request: HttpRequest) -> list[tuple[int, str]]:
    return [(message.level, message.message) for message in messages.get_messages(request)]


def _say(request: HttpRequest, said: list[tuple[int, str]]) -> None:
    for level, text in said:
        messages.add_message(request, level, text)
