"""What the user is told about the ecosystem when a session starts. On the fast path."""

from __future__ import annotations

from signals.companions.plugins import PROVIDED, installed_plugins


def session_greeting(session_id: str, now: float) -> list[str]:
    others = [name for name in installed_plugins() if name.startswith("inter") and name not in PROVIDED]
    return [f"[interverse] {len(others)} companions installed"] if others else []
