"""The token budget of a session's subagents: its tiers, its signal and its export. On the fast path."""

import os

from signals.base.fastjson import JsonObject, as_number
from signals.base.files import read_bytes, remove
from signals.live.interband import BUDGET, announce, read

TIER_STEPS = (50, 80, 95)
TIERS = ("low", "medium", "high", "critical")
ADVICE = {
    1: "Start only the subagents that the task needs.",
    2: "Prefer fewer or smaller subagents from here on.",
    3: "Start no more subagents unless the user asks for them.",
}
REFRESH_SECONDS = 300
REMAINING = "FLUX_BUDGET_REMAINING"
STATE = {"spent": 0, "told": 0, "published": False, "exported": ""}


def tier_of(spent: int, budget: int) -> int:
    return sum(spent * 100 >= step * budget for step in TIER_STEPS)


def publish_budget(session_id: str, state: JsonObject, budget: int, now: float) -> None:
    """Keep the signal current from the first tier on, and take it back if the budget was raised since."""
    spent, tier = state["spent"], tier_of(state["spent"], budget)
    if tier and not _is_current(session_id, spent, budget, now):
        percent = spent * 1000 // budget / 10
        payload = {
            "pct_consumed": min(100.0, percent),  # other readers reject more
            "total_tokens": spent,
            "session_id": session_id,
            "pct_actual": percent,
            "budget": budget,
            "tier": TIERS[tier],
        }
        announce(BUDGET, session_id, payload, now)
    elif not tier and state["published"]:
        remove(BUDGET.path(session_id))
    state.update(published=bool(tier), told=min(state["told"], tier))


def take_messages(state: JsonObject, budget: int) -> list[str]:
    """What the model has yet to hear. Call it only where the answer reaches the model."""
    spent, tier = state["spent"], tier_of(state["spent"], budget)
    if tier <= state["told"]:
        return []
    state["told"] = tier
    return [
        f"Token budget: subagents have used {spent * 100 // budget}% ({spent:,} of {budget:,} tokens). {ADVICE[tier]}"
    ]


def export_remaining(state: JsonObject, budget: int, env_file: str) -> None:
    """Append the export to the client's environment file, unless someone else has set the variable."""
    if not env_file or os.environ.get(REMAINING):
        return
    text = read_bytes(env_file).decode("utf-8", "replace") if os.path.exists(env_file) else ""
    exports = [line for line in text.splitlines() if line.strip().removeprefix("export ").startswith(f"{REMAINING}=")]
    line = f"export {REMAINING}={max(1, budget - state['spent'])}"  # its readers take 0 for no cap
    if exports and (exports[-1] != state["exported"] or exports[-1] == line):
        return
    with open(env_file, "ab") as file:
        file.write((f"{line}\n" if not text or text.endswith("\n") else f"\n{line}\n").encode())
    state["exported"] = line


def true_percent(payload: JsonObject) -> float:
    """The share spent, past the cap of 100 where the signal gives it."""
    return max(payload["pct_consumed"], as_number(payload.get("pct_actual")) or 0)


def _is_current(session_id: str, spent: int, budget: int, now: float) -> bool:
    """Every tool call of every subagent comes here, and to read the signal costs less than to write it."""
    signal = read(BUDGET, session_id, now)
    if signal is None or signal.age > REFRESH_SECONDS:
        return False
    return (signal.payload["total_tokens"], signal.payload.get("budget")) == (spent, budget)
