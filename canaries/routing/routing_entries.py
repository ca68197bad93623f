"""Reads the routing file, `.claude/routing-overrides.json`. On the fast path."""

from __future__ import annotations

import os

from canaries.kinds import ADJUSTMENTS
from evidence.agents import ROLE_PREFIX, agent_key, agent_name, is_same_agent
from signals.base import fastjson
from signals.base.files import checksum, file_name, read_bytes, read_object
from signals.base.home import home_path, is_ci
from signals.base.refusal import Refusal
from signals.base.text import format_utc, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    Entry = dict[str, Any]

DEFAULT_ROUTING_PATH = ".claude/routing-overrides.json"
# Other plugins' schema allows only these under `overrides`. Entries of every other kind go under `adjustments`.
SHARED_ACTIONS = ("exclude", "propose")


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
    except (FileNotFoundError, NotADirectoryError):
        text = ""
    except (OSError, ValueError) as error:
        raise UnreadableRouting(f"{path} cannot be read as JSON ({error})") from None
    return parse_routing(text, path)


def parse_routing(text: str, path: str) -> dict[str, Any]:
    try:
        document = fastjson.loads(text) if text.strip() else {"version": 1}
    except ValueError as error:
        raise UnreadableRouting(f"{path} cannot be read as JSON ({error})") from None
    if not isinstance(document, dict) or not isinstance(document.setdefault("overrides", []), list):
        raise UnreadableRouting(f'{path} must be a JSON object with an "overrides" list')
    if document.get("version", 1) not in (1, "1"):
        raise UnreadableRouting(f"{path} has a version other than 1, the only one that Interverse reads")
    return document


def entries_of(document: dict[str, Any], action: str) -> list[Entry]:
    return [entry for entry in document["overrides"] if is_entry(entry, action)]


def override_entries(document: dict[str, Any]) -> list[Entry]:
    """The exclusions, then the valid adjustments as `checked_adjustment` gives them."""
    valid = entries_of(document, "exclude")
    for entry in fastjson.as_list(document.get("adjustments")):
        try:
            valid.append(checked_adjustment(entry))
        except Refusal:
            continue
    return valid


def checked_adjustment(entry: object) -> Entry:
    """The entry with its action and its change in their plain spelling. A Refusal says what is wrong with it."""
    if not isinstance(entry, dict) or not entry_agent(entry):
        raise Refusal('It must be an object with an "agent".')
    if (action := entry_action(entry)) not in ADJUSTMENTS:
        raise Refusal(f'Its "action" must be one of {", ".join(ADJUSTMENTS)}.')
    if has_scope(entry):
        raise Refusal('Only an exclusion can have a "scope".')
    return entry | {"action": action} | ADJUSTMENTS[action].check(entry)


def is_entry(entry: object, action: str) -> bool:
    return isinstance(entry, dict) and entry_action(entry) == action and bool(entry_agent(entry))


def new_entry(agent: str, action: str, reason: str, now: float) -> Entry:
    made = {"evidence_ids": [], "created": format_utc(now), "created_by": "human"}
    return {"agent": agent, "action": action, "reason": reason, **made}


def entry_action(entry: Entry) -> str:
    return fastjson.as_text(entry.get("action")).strip().lower()


def entry_agent(entry: Entry) -> str:
    return agent_key(_written_agent(entry))


def entry_change(entry: Entry) -> dict[str, object]:
    """Empty for an exclusion, and for a broken adjustment."""
    action = entry_action(entry)
    try:
        return ADJUSTMENTS[action].check(entry) if action in ADJUSTMENTS else {}
    except Refusal:
        return {}


def entry_id(entry: Entry) -> str:
    """The same for one entry on every branch, in every clone and in every release. Reverts are stored under it."""
    made = fastjson.as_text(entry.get("created")) or fastjson.as_text(entry.get("reason"))
    if change := entry_change(entry):
        if "text" in change:
            change["text"] = str(change["text"]).strip()
        made += fastjson.dumps(change)
    return f"{agent_name(_written_agent(entry)).lower()}@{checksum(made)}"


def has_scope(entry: Entry) -> bool:
    scope = entry.get("scope")
    return any(scope.values()) if isinstance(scope, dict) else bool(scope)


def is_lifted(entry: Entry, notices: Mapping[str, Any]) -> bool:
    reverted = fastjson.as_list(notices.get("reverted"))
    if reverted and entry_id(entry) in reverted:
        return True
    blacklisted = fastjson.as_list(notices.get("blacklisted"))
    return any(is_same_agent(entry_agent(entry), fastjson.as_text(agent)) for agent in blacklisted)


def is_for(entry: Entry, agent: str, notices: Mapping[str, Any]) -> bool:
    """Whether the entry is that agent's, under any spelling or any former name of its role."""
    written, names = entry_agent(entry), fastjson.as_dict(notices.get("role_names"))
    if names and written.startswith(ROLE_PREFIX):
        from evidence.roles import renamed

        written, agent = renamed(written, names), renamed(agent, names)
    return is_same_agent(written, agent)


def overrides_in_force(root: str, notices: Mapping[str, Any]) -> list[Entry]:
    """Of a checkout. In CI the base branch's come first, and hold whatever state the checkout's file is in."""
    of_the_base = fastjson.as_list(base_branch(root, notices).get("entries"))
    try:
        own = override_entries(read_routing(os.path.join(root, routing_path())))
    except UnreadableRouting:
        if not of_the_base:
            raise
        own = []
    return in_force(override_entries({"overrides": of_the_base, "adjustments": of_the_base}) + own, notices)


def in_force(entries: list[Entry], notices: Mapping[str, Any]) -> list[Entry]:
    """Each agent's first that has not been reverted."""
    first: dict[str, Entry] = {}
    for entry in entries:
        if not is_lifted(entry, notices):
            first.setdefault("".join(filter(str.isalnum, entry_agent(entry))), entry)  # one key for every spelling
    return list(first.values())


def entries_in_force(document: dict[str, Any], notices: Mapping[str, Any]) -> list[Entry]:
    return in_force(override_entries(document), notices)


def base_branch(root: str, notices: Mapping[str, Any]) -> dict[str, Any]:
    """In CI, its entries and settings: as `install` found them in git, or else as the team's database has them."""
    return (read_object(base_branch_path(root)) or fastjson.as_dict(notices.get("base"))) if is_ci() else {}


def base_branch_path(root: str) -> str:
    return home_path("base-branches", file_name(root) + ".json")


def _written_agent(entry: Entry) -> str:
    return printable(fastjson.as_text(entry.get("agent")), 200)
