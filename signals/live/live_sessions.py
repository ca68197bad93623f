"""The sessions that interband knows to be running, for the console."""

from dataclasses import dataclass

from signals.base.fastjson import as_number
from signals.live.budget import true_percent
from signals.live.interband import BUDGET, PRESSURE, PULSE_PRESSURE, Signal, keys, read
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
    known = {key for channel in (PRESSURE, PULSE_PRESSURE, BUDGET) for key in keys(channel)}
    found = (_session(read_pressure(key, now), read(BUDGET, key, now)) for key in sorted(known))
    recent = (session for session in found if session and session.age_seconds <= LIVE_SECONDS)
    return sorted(recent, key=lambda session: session.age_seconds)


def _session(pressure: Signal | None, budget: Signal | None) -> LiveSession | None:
    signals = [signal for signal in (pressure, budget) if signal]
    if not signals or (pressure and pressure.payload.get("ended")):
        return None
    return LiveSession(
        session_id=signals[0].session_id or signals[0].key,
        level=pressure.payload["level"] if pressure else None,
        percent_to_compaction=as_number(pressure.payload.get("pct_to_compaction")) if pressure else None,
        tokens=int(pressure.payload["est_tokens"]) if pressure else None,
        budget_percent=true_percent(budget.payload) if budget else None,
        budget_tokens=int(budget.payload["total_tokens"]) if budget else None,
        age_seconds=min(signal.age for signal in signals),
    )
