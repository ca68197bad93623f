"""The sessions that interband knows to be running, for the console."""

from dataclasses import dataclass

from signals.base.fastjson import as_number
from signals.live.budget import true_percent
from signals.live.interband import BUDGET, PRESSURE, PULSE_PRESSURE, keys, read
from signals.live.pressure import read_pressure

LIVE_SECONDS = 3600


@dataclass(frozen=True)
class LiveSession:
    """What a session has not published is None. Percentages run from 0 to 100, and the budget's can pass it."""

    session_id: str
    level: str | None
    percent_to_compaction: float | None
    tokens: int | None
    budget_percent: float | None
    budget_tokens: int | None
    age_seconds: float


def live_sessions(now: float) -> list[LiveSession]:
    """Sessions that signalled in the last hour and have not ended, the latest first."""
    sessions = []
    for key in sorted({*keys(PRESSURE), *keys(PULSE_PRESSURE), *keys(BUDGET)}):
        pressure, budget = read_pressure(key, now), read(BUDGET, key, now)
        signals = [signal for signal in (pressure, budget) if signal]
        if all(signal.age > LIVE_SECONDS for signal in signals) or (pressure and pressure.payload.get("ended")):
            continue
        session = LiveSession(
            session_id=signals[0].session_id or key,
            level=pressure.payload["level"] if pressure else None,
            percent_to_compaction=as_number(pressure.payload.get("pct_to_compaction")) if pressure else None,
            tokens=int(pressure.payload["est_tokens"]) if pressure else None,
            budget_percent=true_percent(budget.payload) if budget else None,
            budget_tokens=int(budget.payload["total_tokens"]) if budget else None,
            age_seconds=min(signal.age for signal in signals),
        )
        sessions.append(session)
    return sorted(sessions, key=lambda session: session.age_seconds)
