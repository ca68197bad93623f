"""Where a form's commit will go. A page names the checkout, and its form is refused if that no longer holds."""

from __future__ import annotations

from dataclasses import dataclass, field

from django.http import HttpRequest

from canaries.ledger import Target, local_target, main_routing_file
from canaries.routing.routing_file import RoutingFile
from evidence.models import Project
from signals.base.files import checksum
from signals.base.refusal import Refusal


@dataclass(frozen=True)
class NamedCheckout:
    project: Project
    file: RoutingFile | None
    branch: str = ""
    cautions: list[str] = field(default_factory=list)

    @property
    def field_name(self) -> str:
        return f"checkout-{self.project.pk}"

    @property
    def field_value(self) -> str:
        root = self.file.root if self.file else ""
        return f"{checksum(ascii([root, self.cautions]))} {self.branch}"


def named_checkout(project: Project) -> NamedCheckout:
    file = main_routing_file(project)
    if file is None:
        return NamedCheckout(project, None)
    return NamedCheckout(project, file, file.branch, file.commit_cautions())


def target_as_named(request: HttpRequest, project: Project) -> Target:
    """A form that named no checkout has shown no caution either, so a commit that calls for one is held back."""
    now, actor = named_checkout(project), request.user.get_username()
    named = request.POST.get(now.field_name)
    if named is None:
        return local_target(project, actor)
    if named != now.field_value:
        raise Refusal(
            f"Nothing was changed yet. {_difference(now, named.partition(' ')[2])} "
            "If that is as you want it, press the button again."
        )
    return local_target(project, actor, commit_anyway=True)


def _difference(now: NamedCheckout, named_branch: str) -> str:
    sentences = list(now.cautions)
    if now.branch and named_branch and now.branch != named_branch:
        sentences.insert(0, f"The page named the branch {named_branch}, but the checkout is now on {now.branch}.")
    return " ".join(sentences) or "The checkout has changed since the page named it."
