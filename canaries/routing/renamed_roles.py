"""An entry keeps the name that its role had when it was written."""

from __future__ import annotations

from collections.abc import Mapping

from canaries.routing.routing_entries import entry_agent
from evidence.agents import is_same_agent
from evidence.roles import renamed
from evidence.wire.fields import Record
from signals.base.fastjson import as_dict


def is_for(entry: Record, agent: str, notices: Mapping[str, object]) -> bool:
    """Whether the entry is that agent's, under any spelling or former name."""
    names = as_dict(notices.get("role_names"))
    return is_same_agent(renamed(entry_agent(entry), names), renamed(agent, names))
