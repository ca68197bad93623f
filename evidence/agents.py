"""Agents' names. On the fast path."""

DEFAULT_AGENT = "general-purpose"
BUILT_IN_AGENTS = frozenset({DEFAULT_AGENT, "explore", "plan"})
CROSS_CUTTING_AGENTS = frozenset({"fd-architecture", "fd-quality", "fd-safety", "fd-correctness"})
SYNTHESIS_AGENT = "intersynth:synthesize-review"
MAX_NAME_LENGTH = 200


def agent_name(raw: str) -> str:
    """The name to show: `fd-*` agents lose their plugin prefix, and other names stay whole."""
    name = raw.strip()
    last = name.rpartition(":")[2]
    return last if last.lower().startswith("fd-") else name


def agent_key(raw: str) -> str:
    """The name to compare."""
    return agent_name(raw).lower()
