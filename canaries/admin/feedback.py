"""How the console and the admin answer a form: what the change said, why it was refused, and a second click."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.contrib import messages
from django.core.cache.backends.filebased import FileBasedCache
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.html import format_html

from canaries.deciding.decisions import NewerOverride
from canaries.deciding.safeguards import NeedsConfirmation
from canaries.ledger import Target, local_target, main_routing_file
from canaries.models import Decision, Modification
from canaries.overrides import Result
from evidence.db.database import database_errors
from evidence.models import Project
from signals.base.files import Lock, checksum
from signals.base.home import home_path
from signals.base.refusal import Refusal

ENTERED = "entered"  # in the session: the address of the last form that was sent back, and its fields
MAX_ENTERED_LENGTH = 20_000
REMEMBERED_SECONDS = 120
# Longer than a decision can take, with its waits for the routing file and for git's hooks.
WAIT_SECONDS = 180
P = ParamSpec("P")


class NamedCheckout:
    """Where a form's commit will go. Its page names the checkout, and the form is refused if that no longer holds."""

    def __init__(self, project: Project) -> None:
        self.project, self.file = project, main_routing_file(project)
        root, self.branch, self.cautions = "", "", []
        if self.file:
            root, self.branch, self.cautions = self.file.root, self.file.branch, self.file.commit_cautions()
        self.field_value = f"{checksum(ascii([root, self.cautions]))} {self.branch}"


def decide(
    request: HttpRequest,
    project: Project,
    act: Callable[Concatenate[Target, P], Result],
    *args: P.args,
    **kwargs: P.kwargs,
) -> Result | None:
    """Acts on the project's main checkout, and shows what it said. None if it was refused."""
    with refusals_shown(request):
        result = act(_target_as_named(request, project), *args, **kwargs)
        if result.messages:
            messages.success(request, " ".join(result.messages))
        for warning in result.warnings:
            messages.warning(request, warning)
        return result
    return None


def _target_as_named(request: HttpRequest, project: Project) -> Target:
    """A form that named no checkout has shown no caution either, so a commit that calls for one is held back."""
    named = request.POST.get(f"checkout-{project.pk}")
    if named is None or named == (now := NamedCheckout(project)).field_value:
        return local_target(project, request.user.get_username(), commit_anyway=named is not None)
    sentences, named_branch = now.cautions, named.partition(" ")[2]
    if now.branch and named_branch and now.branch != named_branch:
        sentences.insert(0, f"The page named the branch {named_branch}, but the checkout is now on {now.branch}.")
    difference = " ".join(sentences) or "The checkout has changed since the page named it."
    raise Refusal(f"Nothing was changed yet. {difference} If that is as you want it, press the button again.")


@contextmanager
def refusals_shown(request: HttpRequest) -> Iterator[None]:
    try:
        with database_errors():
            yield
    except NewerOverride as refusal:
        newer = override_url(Modification.objects.get(pk=refusal.override_id))
        messages.warning(request, format_html('{} <a href="{}">Open the newer override</a>', refusal, newer))
    except (Refusal, OSError) as error:
        advice = " Tick the box to go ahead all the same." if isinstance(error, NeedsConfirmation) else ""
        messages.error(request, f"{error}{advice}")
        if not isinstance(error.__cause__, DatabaseError):  # the session is in the database too
            keep_entered(request)


def keep_entered(request: HttpRequest, **changed: str) -> None:
    """For the page that follows, which fills its form in again."""
    fields = {name: value[:MAX_ENTERED_LENGTH] for name, value in request.POST.dict().items()}
    request.session[ENTERED] = [request.path, fields | changed]


def override_url(override: Modification) -> str:
    """Its canary's page, or its agent's while it has no canary."""
    canary_id = override.canary_set.values_list("pk", flat=True).last()
    if canary_id is None:
        return reverse("agent", args=[override.project_id, override.agent])
    return reverse("canary", args=[canary_id])


def answered_once(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """A double click sends one form twice, and the browser shows only the second answer. This repeats the first.

    It is for a view that changes something and redirects, and holds only while no later decision exists.
    """

    @wraps(view)
    def once(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method != "POST":
            return view(request, *args, **kwargs)
        form = (request.user.pk, request.get_full_path(), sorted(request.POST.lists()))
        key = hashlib.sha256(ascii(form).encode()).hexdigest()
        decisions = Decision.objects.order_by("id").values_list("id", flat=True)
        with Lock(home_path("answers", f"{request.user.pk}.lock"), WAIT_SECONDS):
            answers, before = FileBasedCache(home_path("answers"), {"TIMEOUT": REMEMBERED_SECONDS}), decisions.last()
            if first := answers.get(f"{key}-{before}"):
                _say_only(request, first["said"])
                return HttpResponseRedirect(first["location"])
            response = view(request, *args, **kwargs)
            if isinstance(response, HttpResponseRedirect):
                said = [(message.level, message.message) for message in messages.get_messages(request)]
                _say_only(request, said)
                # A retried commit logs no decision. Only the token, new on each page, tells that from a second click.
                levels = {level for level, _ in said}
                is_success = levels == {messages.SUCCESS} and "csrfmiddlewaretoken" in request.POST
                if (after := decisions.last()) != before or is_success:
                    answers.set(f"{key}-{after}", {"location": response.url, "said": said})
            return response

    return once


def _say_only(request: HttpRequest, said: list[tuple[int, str]]) -> None:
    list(messages.get_messages(request))
    for level, text in said:
        messages.add_message(request, level, text)
