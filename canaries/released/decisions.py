"""`canaries.decisions`, as it was released."""

from canaries.deciding.decisions import (
    acknowledge_alerts,
    block_agent,
    close_proposal,
    decide_override,
    decide_revert,
    deciding,
    log_decision,
    unblock_agent,
)
from canaries.ingest.late_reverts import store_revert
from canaries.kinds import EXCLUDE
from canaries.models import Modification
from evidence.models import Project

__all__ = [
    "acknowledge_alerts",
    "block_agent",
    "close_proposal",
    "decide_exclusion",
    "decide_revert",
    "deciding",
    "log_decision",
    "store_revert",
    "unblock_agent",
]


def decide_exclusion(project: Project, agent: str, actor: str, reason: str, *, confirmed: bool) -> Modification:
    return decide_override(project, agent, actor, reason, EXCLUDE, {}, confirmed=confirmed)
