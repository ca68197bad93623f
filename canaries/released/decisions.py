"""`canaries.decisions`, as it was released."""

from canaries.deciding.decisions import (
    acknowledge_alerts,
    block_agent,
    close_proposal,
    decide_exclusion,
    decide_revert,
    deciding,
    log_decision,
    unblock_agent,
)
from canaries.ingest.late_reverts import store_revert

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
