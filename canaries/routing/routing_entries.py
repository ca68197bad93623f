"""Reads the routing file, `.claude/routing-overrides.json`. On the fast path."""

import os

from canaries.kinds import ADJUSTMENTS
from evidence.agents import ROLE_PREFIX, agent_key, is_same_agent
from signals.base import fastjson
from signals.base.fastjson import JsonObject, as_dict, as_list, as_text
from signals.base.files import checksum, file_name, read_bytes, read_object
from signals.base.home import home_path, is_ci
from signals.base.refusal import Refusal
from signals.base.text import printable
from signals.base.timestamps import format_utc

DEFAULT_ROUTING_PATH = ".claude/routing-overrides.json"
# Other plugins' schema allows only these under `overrides`. Entries of every other kind go under `adjustments`.
SHARED_ACTIONS = ("exclude", "propose")
MAX_ENTRIES = 1000


class UnreadableRouting(Refusal):
    pass


class Entry:
    """An item of either list, whatever was written there. `problem` says why it is no valid adjustment."""

    def __init__(self, written: object) -> None:
        self.written = as_dict(written)
        self.agent = agent_key(printable(self.text("agent"), 200))
        self.action = self.text("action").strip().lower()
        scope = self.written.get("scope")
        self.is_scoped = any(scope.values()) if isinstance(scope, dict) else bool(scope)
        try:
            self.change, self.problem = self._checked_change(), ""
        except Refusal as refusal:
            self.change, self.problem = {}, str(refusal)

    def text(self, key: str) -> str:
        return as_text(self.written.get(key))

    @property
    def id(self) -> str:
        """The same on every branch, in every clone and in every release. Reverts are stored under it."""
        made, change = self.text("created") or self.text("reason"), dict(self.change)
        if "text" in change:
            change["text"] = str(change["text"]).strip()
        return f"{self.agent}@{checksum(made + fastjson.dumps(change) if change else made)}"

    def is_for(self, agent: str, notices: JsonObject) -> bool:
        """Under any spelling, or any former name of its role."""
        if (names := as_dict(notices.get("role_names"))) and self.agent.startswith(ROLE_PREFIX):
            from evidence.roles import renamed

            return is_same_agent(renamed(self.agent, names), renamed(agent, names))
        return is_same_agent(self.agent, agent)

    def is_lifted(self, notices: JsonObject) -> bool:
        if (reverted := as_list(notices.get("reverted"))) and self.id in reverted:
            return True
        return any(is_same_agent(self.agent, as_text(agent)) for agent in as_list(notices.get("blacklisted")))

    def _checked_change(self) -> dict[str, object]:
        if not self.agent:
            raise Refusal('It must be an object with an "agent".')
        if self.action not in ADJUSTMENTS:
            raise Refusal(f'Its "action" must be one of {", ".join(ADJUSTMENTS)}.')
        if self.is_scoped:
            raise Refusal('Only an exclusion can have a "scope".')
        return ADJUSTMENTS[self.action].check(self.written)


def routing_path() -> str:
    """Relative to the checkout."""
    moved = os.environ.get("FLUX_ROUTING_OVERRIDES_PATH", "")
    return moved if moved and not os.path.isabs(moved) and ".." not in moved.split("/") else DEFAULT_ROUTING_PATH


def read_routing(path: str, committed: str | None = None) -> JsonObject:
    """The whole document, from the file or from its `committed` text. A missing or empty one holds no overrides."""
    try:
        text = fastjson.decode(read_bytes(path)) if committed is None else committed
        document = fastjson.loads(text) if text.strip() else {"version": 1}
    except (FileNotFoundError, NotADirectoryError):
        document = {"version": 1}
    except (OSError, ValueError) as error:
        raise UnreadableRouting(f"{path} cannot be read as JSON ({error})") from None
    if not isinstance(document, dict) or not isinstance(document.setdefault("overrides", []), list):
        raise UnreadableRouting(f'{path} must be a JSON object with an "overrides" list')
    if document.get("version", 1) not in (1, "1"):
        raise UnreadableRouting(f"{path} has a version other than 1, the only one that Interverse reads")
    if count_entries(document) > MAX_ENTRIES:
        raise UnreadableRouting(f"{path} has more than the limit of {MAX_ENTRIES:,} entries")
    return document


def count_entries(document: JsonObject) -> int:
    return len(document["overrides"]) + len(as_list(document.get("adjustments")))


def entries_of(document: JsonObject, actions: tuple[str, ...] = ("exclude",)) -> list[Entry]:
    """In order of precedence: those of `overrides` that have one of the actions, then the valid adjustments."""
    shared = [entry for entry in map(Entry, document["overrides"]) if entry.agent and entry.action in actions]
    return shared + [entry for entry in map(Entry, as_list(document.get("adjustments"))) if not entry.problem]


def new_entry(agent: str, action: str, reason: str, now: float) -> JsonObject:
    made = {"evidence_ids": [], "created": format_utc(now), "created_by": "human"}
    return {"agent": agent, "action": action, "reason": reason, **made}


def overrides_in_force(root: str, notices: JsonObject) -> list[Entry]:
    """Of a checkout. In CI the base branch's come first, and hold whatever state the checkout's file is in."""
    of_the_base = as_list(base_branch(root, notices).get("entries"))
    try:
        own = entries_of(read_routing(os.path.join(root, routing_path())))
    except UnreadableRouting:
        if not of_the_base:
            raise
        own = []
    return in_force(entries_of({"overrides": of_the_base, "adjustments": of_the_base}) + own, notices)


def in_force(entries: list[Entry], notices: JsonObject) -> list[Entry]:
    """Each agent's first that has not been reverted."""
    first: dict[str, Entry] = {}
    for entry in entries:
        if not entry.is_lifted(notices):
            first.setdefault("".join(filter(str.isalnum, entry.agent)), entry)  # one key for every spelling
    return list(first.values())


def base_branch(root: str, notices: JsonObject) -> JsonObject:
    """In CI, its entries and settings: as `install` found them in git, or else as the team's database has them."""
    return (read_object(base_branch_path(root)) or as_dict(notices.get("base"))) if is_ci() else {}


def base_branch_path(root: str) -> str:
    return home_path("base-branches", file_name(root) + ".json")
