"""What a form says before its button is pressed: what the override would do, and where its commit will go."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.http import HttpRequest

from canaries.deciding import safeguards
from canaries.deciding.proposal_preview import override_preview
from canaries.kinds import EXCLUDE, GUIDANCE, MAX_TEXT_LENGTH, MODEL, MODELS, Kind
from canaries.ledger import Target, local_target, main_routing_file
from canaries.routing.client_settings import why_overruled
from canaries.routing.routing_file import RoutingFile
from canaries.watch.forecast import forecast
from evidence.costs.rates import family_of
from evidence.models import Project
from hooks.fast.dispatching import rival_warning
from interverse_site.console.scope import switch
from signals.base.files import checksum
from signals.base.refusal import Refusal

KIND_LABELS = {EXCLUDE.name: "Exclusion", MODEL.name: "Other model", GUIDANCE.name: "Guidance"}


def offer_context(
    request: HttpRequest, project: Project, agent: str, kind: Kind, proposed: Mapping[str, object]
) -> dict[str, object]:
    change, file = dict(proposed), main_routing_file(project)
    offer: dict[str, object] = {"kind": kind, "change": change, "max_text_length": MAX_TEXT_LENGTH}
    if kind is MODEL:
        offer["own_models"] = own = safeguards.own_models(project, agent)
        other = next(model for model in (*MODELS, MODELS[0]) if {model} != set(map(family_of, own)))
        choices = {model: model.capitalize() for model in MODELS}
        offer["models"] = chosen = switch(request, "model", "Model", choices, default=str(change.get("model", other)))
        change["model"] = chosen.key
    offer["words"] = kind.words(agent, change)
    refusal = safeguards.why_futile(project, agent, kind.name, change) or (file and why_overruled(file.root, change))
    if refusal:
        return {"offer": offer | {"refusal": refusal}}
    outlook = forecast(project, agent, kind.name)
    limits = [safeguards.limits_in(project, agent, kind.name), file and rival_warning(file.root, agent, kind.name)]
    offer["outlook"], offer["warnings"] = outlook["sentence"], [*outlook["warnings"], *filter(None, limits)]
    offer["cautions"] = safeguards.cautions(project, agent, kind.name)  # these take a tick in a box
    return {"offer": offer | {"preview": override_preview(project, agent, kind.name, change)}}


@dataclass(frozen=True)
class NamedCheckout:
    """A page names the checkout, and its form is refused if that no longer holds."""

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
    return NamedCheckout(project, file, file.branch, file.commit_cautions()) if file else NamedCheckout(project, None)


def target_as_named(request: HttpRequest, project: Project) -> Target:
    """A form that named no checkout has shown no caution either, so a commit that calls for one is held back."""
    now = named_checkout(project)
    named = request.POST.get(now.field_name)
    if named in (None, now.field_value):
        return local_target(project, request.user.get_username(), commit_anyway=named is not None)
    sentences, named_branch = list(now.cautions), str(named).partition(" ")[2]
    if now.branch and named_branch and now.branch != named_branch:
        sentences.insert(0, f"The page named the branch {named_branch}, but the checkout is now on {now.branch}.")
    difference = " ".join(sentences) or "The checkout has changed since the page named it."
    raise Refusal(f"Nothing was changed yet. {difference} If that is as you want it, press the button again.")
