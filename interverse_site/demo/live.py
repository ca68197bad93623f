"""Simulated running sessions and installed plugins, for the Signals page."""

import threading
import time
from pathlib import Path

from signals.base.home import client_config_path
from signals.live import budget, pressure

PLUGINS = ("interflux", "intersynth", "interphase")
COMPACTION_TOKENS = 167_000
BUDGET_TOKENS = 600_000
REFRESH_SECONDS = 60
# A session's context size, and what its subagents have spent.
SESSIONS = {
    "simulated-live-refunds": (154_300, 581_000),
    "simulated-live-search": (139_800, 372_500),
    "simulated-live-invoices": (114_600, 498_200),
    "simulated-live-vouchers": (46_900, 61_000),
}


def install_plugins() -> None:
    for name in PLUGINS:
        Path(client_config_path("plugins", "cache", "simulated", name, "1.0.0")).mkdir(parents=True)


def publish_signals() -> None:
    now = time.time()
    for session_id, (tokens, spent) in SESSIONS.items():
        pressure.publish_pressure(session_id, pressure.STATE | {"tokens": tokens, "limit": COMPACTION_TOKENS}, now)
        budget.publish_budget(session_id, budget.STATE | {"spent": spent}, BUDGET_TOKENS, now)


def keep_signalling() -> None:
    """Signals go stale, so they are published again for as long as the demo runs."""
    publish_signals()
    again = threading.Timer(REFRESH_SECONDS, keep_signalling)
    again.daemon = True
    again.start()
