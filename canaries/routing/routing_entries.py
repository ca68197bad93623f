"""Reads the routing file, `.claude/routing-overrides.json`. On the fast path."""

from __future__ import annotations

import os

from evidence.agents import agent_key
from signals.base import fastjson
from signals.base.files import checksum, read_bytes
from signals.base.refusal import Refusal
from signals.base.text import printable
from signals.base.timestamps import format_utc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Entry = dict[str, Any]

DEFAULT_ROUTING_PATH = ".claude/routing-overrides.json"


class UnreadableRouting(Refusal):
    pass


def routing_path() -> str:
    """Relative to the checkout."""
    moved = os.environ.get("FLUX_ROUTING_OVERRIDES_PATH", "")
    return moved if moved and not os.path.isabs(moved) and ".." not in moved.split("/") else DEFAULT_ROUTING_PATH


def read_routing(path: str) -> dict[str, Any]:
    """The whole document. A missing or empty file holds no overrides."""
    try:
        text = fastjson.decode(read_bytes(path))
        document = fastjson.loads(text) if text.strip() else {"version": 1}
    except (FileNotFoundError, NotADirectoryError):
        document = {"version": 1}
    except (OSError, ValueError) as error:
        raise UnreadableRouting(f"{path} cannot be read as JSON ({error})") from None
    if not isinstance(document, dict) or not isinstance(document.setdefault("overrides", []), list):
        raise UnreadableRouting(f'{path} must be a JSON object with an "overrides" list')
    if document.get("version", 1) not in (1, "1"):
        raise UnreadableRouting(f"{path} has a version other than 1, the only one that Interverse reads")
    return document


def entries_of(document: dict[str, Any], action: str) -> list[Entry]:
    return [entry for entry in document["overrides"] if is_entry(entry, action)]


def is_entry(entry: object, action: str) -> bool:
    return (
        isinstance(entry, dict)
        and fastjson.as_text(entry.get("action")).strip().lower() == action
        and bool(entry_agent(entry))
    )


def new_entry(agent: str, action: str, reason: str, now: float) -> Entry:
    made = {"evidence_ids": [], "created": format_utc(now), "created_by": "human"}
    return {"agent": agent, "action": action, "reason": reason, **made}


def entry_agent(entry: Entry) -> str:
    return agent_key(printable(fastjson.as_text(entry.get("agent")), 200))


def entry_id(entry: Entry) -> str:
    """The same for one entry on every branch and in every clone."""
    made = fastjson.as_text(entry.get("created")) or fastjson.as_text(entry.get("reason"))
    return f"{entry_agent(entry)}@{checksum(made)}"


def has_scope(entry: Entry) -> bool:
    scope = entry.get("scope")
    return any(scope.values()) if isinstance(scope, dict) else bool(scope)


def exclusions_in_force(root: str, notices: dict[str, Any]) -> list[Entry]:
    """The checkout's exclusions, without those that have been reverted since."""
    reverted = fastjson.as_list(notices.get("reverted"))
    entries = entries_of(read_routing(os.path.join(root, routing_path())), "exclude")
    return [entry for entry in entries if not reverted or entry_id(entry) not in reverted]


def adjustments_in_force(root: str, notices: dict[str, Any]) -> list[Entry]:
    """Only valid ones that have not been reverted, and one at most for an agent. Raises UnreadableRouting."""
    listed = fastjson.as_list(read_routing(os.path.join(root, routing_path())).get("adjustments"))
    if not listed:
        return []
    from canaries.kinds import ADJUSTMENTS

    taken = {entry_agent(entry) for entry in exclusions_in_force(root, notices)}
    in_force = []
    for entry in listed:
        for name, kind in ADJUSTMENTS.items():
            if not is_entry(entry, name) or entry_agent(entry) in taken:
                continue
            try:
                in_force.append(entry | {"action": name} | kind.check(entry))
            except Refusal:
                continue
            taken.add(entry_agent(entry))
    return in_force
