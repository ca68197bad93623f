"""What a person should know before applying an override. The console and the admin both show it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from canaries.deciding.proposal_preview import Preview, override_preview, preview_from
from canaries.deciding.safeguards import cautions
from canaries.kinds import GUIDANCE, MODEL, Kind
from canaries.kinds.kind import Words
from canaries.watch.forecast import forecast
from evidence.models import Project
from evidence.quality import AgentQuality


@dataclass(frozen=True)
class Offer:
    kind: Kind
    change: Mapping[str, object]
    words: Words
    preview: Preview
    outlook: str  # when its canary may decide
    warnings: list[str]
    cautions: list[str]  # these take a tick in a box


def make_offer(
    project: Project, agent: str, kind: Kind, change: Mapping[str, object], quality: AgentQuality | None = None
) -> Offer:
    """`quality` is the agent's over the preview's period, where the caller has read it already."""
    if quality:
        preview = preview_from(project, quality, kind.name, change)
    else:
        preview = override_preview(project, agent, kind.name, change)
    outlook = forecast(project, agent, kind=kind.name)
    return Offer(
        kind=kind,
        change=change,
        words=kind.words(agent, change),
        preview=preview,
        outlook=outlook["sentence"],
        warnings=outlook["warnings"],
        cautions=cautions(project, agent, kind=kind.name),
    )


def change_from(kind: Kind, fields: Mapping[str, object]) -> dict[str, object]:
    """From a form's fields, unchecked."""
    if kind is MODEL:
        return {"model": fields.get("model", "")}
    if kind is GUIDANCE:
        return {"text": fields.get("text", ""), "findings_index": bool(fields.get("findings_index"))}
    return {}
