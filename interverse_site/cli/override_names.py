"""Which agent a person means, who may have typed a short name or another spelling."""

from __future__ import annotations

from contextlib import suppress

from canaries.routing.routing_entries import UnreadableRouting
from canaries.routing.routing_file import override_entries
from evidence.agents import is_same_agent, resolve_short_name
from hooks.api.backend import Unavailable
from interverse_site.cli.project_command import Place
from signals.base.fastjson import as_dict, as_list, as_text
from signals.base.notices import read_notices


def agent_meant(place: Place, given: str, action: str) -> str:
    """A name that fits none comes back as it is. One that fits several is refused, with the candidates."""
    match action:
        case "revert" | "acknowledge":
            known = _overridden(place)
            if not any(_fits(name, given) for name in known):
                with suppress(Unavailable):
                    known = _listed(place, "overrides")
        case "unblock":
            known = _listed(place, "blacklist")
        case "approve" | "keep":
            known = _listed(place, "proposals")
        case _:
            known = _overridden(place) + [row["agent"] for row in place.backend.call("quality")["agents"]]
    return resolve_short_name(given, known)


def _fits(name: str, given: str) -> bool:
    return is_same_agent(resolve_short_name(given, [name]), name)


def _listed(place: Place, section: str) -> list[str]:
    return [row["agent"] for row in place.backend.call("overrides")[section]]


def _overridden(place: Place) -> list[str]:
    """A revert must work while the ledger is away, so the file and the last notices will do."""
    try:
        notices = place.backend.notices()
    except Unavailable:
        notices = read_notices(place.backend.project)
    listed = as_list(notices.get("live")) + as_list(notices.get("alerts"))
    if place.file:
        with suppress(UnreadableRouting):
            listed = override_entries(place.file.read()) + listed
    return [as_text(as_dict(item).get("agent")) for item in listed]
