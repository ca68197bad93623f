"""Agents' names. On the fast path."""

from _collections_abc import Iterable

AGENT_TOOLS = ("Agent", "Task")
DEFAULT_AGENT = "general-purpose"
WORKFLOW_AGENT = "workflow-subagent"
# The client's own types, as it spells them. Some are only in older versions, or behind a setting.
BUILT_IN_TYPES = (
    DEFAULT_AGENT,
    "Explore",
    "Plan",
    "fork",
    WORKFLOW_AGENT,
    "claude",
    "claude-code-guide",
    "statusline-setup",
    "output-style-setup",
    "Bash",
    "teammate",
    "worker",
)
BUILT_IN_AGENTS = frozenset(name.lower() for name in BUILT_IN_TYPES)
CROSS_CUTTING_AGENTS = frozenset({"fd-architecture", "fd-quality", "fd-safety", "fd-correctness"})
SYNTHESIS_AGENT = "intersynth:synthesize-review"
ROLE_PREFIX = "role:"
SKILL_PREFIX = "skill:"
MAIN_PREFIX = "main:"
MAX_NAME_LENGTH = 200

_SEPARATORS = str.maketrans("", "", "-_\u2010\u2011\u2012\u2013\u2014\u2015")


def agent_name(raw: str) -> str:
    """The name to show: `fd-*` agents lose their plugin prefix, and other names stay whole."""
    name = raw.strip()
    last = name.rpartition(":")[2]
    return last if last.lower().startswith("fd-") and not name.lower().startswith(SKILL_PREFIX) else name


def agent_key(raw: str) -> str:
    """The name to store and look up. Two spellings of one agent may have two keys: see `is_same_agent`."""
    return agent_name(raw).lower()


def is_same_agent(first: str, second: str) -> bool:
    """The client resolves a name without regard to case, spaces, `-` or `_`."""
    if _folded(agent_name(first)) == _folded(agent_name(second)):
        return True
    # `interflux:FD Safety` is `fd-safety`, which is known without its plugin.
    is_fd = agent_key(first).startswith("fd-") or agent_key(second).startswith("fd-")
    is_skill = agent_key(first).startswith(SKILL_PREFIX) or agent_key(second).startswith(SKILL_PREFIX)
    return is_fd and not is_skill and _short(first) == _short(second)


def known_spelling(given: str, known: Iterable[str]) -> str:
    """The known name that the client would take `given` for, else `given`."""
    same = sorted(name for name in known if is_same_agent(name, given))
    for name in same:
        if agent_key(name) == agent_key(given):
            return name
    return same[0] if same else given


def built_in_type(raw: str) -> str:
    """The client's spelling of one of its own types, or "" for any other agent. No type means the default."""
    return _BUILT_IN.get(_folded(raw) or _folded(DEFAULT_AGENT), "")


def resolve_short_name(given: str, known: Iterable[str]) -> str:
    """The one known name that `given` spells, or ends after a colon. A name that fits none comes back as it is."""
    names = {agent_key(name): name for name in known}.values()
    if any(is_same_agent(name, given) for name in names):
        return known_spelling(given, names)
    ending = ":" + _folded(given)
    candidates = sorted(name for name in names if _folded(name).endswith(ending))
    if len(candidates) > 1:
        from signals.base.refusal import Refusal

        raise Refusal(f"{given} fits several reviewers. Name one of them: {', '.join(candidates)}.")
    return candidates[0] if candidates else given


def _folded(name: str) -> str:
    return "".join(name.lower().split()).translate(_SEPARATORS)


def _short(name: str) -> str:
    return _folded(name.rpartition(":")[2])


_BUILT_IN = {_folded(name): name for name in BUILT_IN_TYPES}
