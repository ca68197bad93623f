"""Context pressure: its level, what the model is told, and the checkpoint signal. On the fast path."""

from signals.base.fastjson import JsonObject
from signals.live.interband import CHECKPOINT, LEVELS, PRESSURE, PULSE_PRESSURE, Signal, announce, read

GREEN, YELLOW, ORANGE, RED = range(4)
PERCENT_STEPS = (65, 80, 90)
SCORE_STEPS = (60, 90, 120)
ESTIMATE_STEPS = (150_000, 180_000, 200_000)
HEAVY_TOOLS = ("Read", "Grep", "Agent", "Task", "WebFetch", "WebSearch")
DECAY_PER_SECOND = 0.5 / 600
CHARACTERS_PER_TOKEN = 4
CHECKPOINT_SECONDS = 900

# `tokens` is the real context size and `limit` where compaction comes; with no tokens, the calls decide.
SINCE_COMPACTION = {"calls": 0, "score": 0.0, "estimate": 0, "tokens": 0, "told": GREEN, "owes_advice": False}
STATE = SINCE_COMPACTION | {"limit": 0, "called_at": 0.0, "checkpoint_at": 0.0}

ADVICE = {
    YELLOW: "Finish the current task before you take on another.",
    ORANGE: "Finish the current step, commit your work and start no more subagents.",
    RED: "Commit your work now and stop at a clean point: compaction is close.",
}
CHECKPOINT_ADVICE = (
    "Checkpoint: save your decisions, progress and next steps to memory, so that they outlast compaction."
)


def count_call(state: JsonObject, tool: str, characters: int, now: float) -> None:
    decay = max(0.0, now - state["called_at"]) * DECAY_PER_SECOND
    state["score"] = round(max(0.0, state["score"] - decay) + (1.5 if tool in HEAVY_TOOLS else 1.0), 2)
    state["estimate"] += characters // CHARACTERS_PER_TOKEN
    state["calls"] += 1
    state["called_at"] = max(now, state["called_at"])


def measured_level(tokens: float, limit: float) -> int:
    return sum(tokens * 100 >= step * limit for step in PERCENT_STEPS)


def level_of(state: JsonObject) -> int:
    if _percent(state) is not None:
        return measured_level(state["tokens"], state["limit"])
    score, estimate = state["score"], state["estimate"]
    return max(sum(score > step for step in SCORE_STEPS), sum(estimate > step for step in ESTIMATE_STEPS))


def publish_pressure(session_id: str, state: JsonObject, now: float, *, ended: bool = False) -> None:
    payload = {
        "level": LEVELS[level_of(state)],
        "pressure": state["score"],
        "est_tokens": state["tokens"] or state["estimate"],
        "calls": state["calls"],
    }
    if (percent := _percent(state)) is not None:
        payload |= {"pct_to_compaction": percent, "compaction_tokens": state["limit"]}
    announce(PRESSURE, session_id, payload | {"ended": True} if ended else payload, now)


def follow_level(session_id: str, state: JsonObject, now: float, *, may_checkpoint: bool) -> None:
    """A level that has fallen is news again when it comes back."""
    level = level_of(state)
    state["told"] = min(state["told"], level)
    if level < ORANGE:
        state["owes_advice"] = False
    elif may_checkpoint and abs(now - state["checkpoint_at"]) >= CHECKPOINT_SECONDS:
        state.update(checkpoint_at=now, owes_advice=True)
        announce(CHECKPOINT, session_id, {"trigger": f"{LEVELS[level]}_pressure"}, now)


def take_messages(state: JsonObject) -> list[str]:
    """What the model has yet to hear. Call it only where the answer reaches the model."""
    level = level_of(state)
    advice = [ADVICE[level]] if level > state["told"] else []
    if state["owes_advice"]:
        advice.append(CHECKPOINT_ADVICE)
    state.update(told=level, owes_advice=False)
    if (percent := _percent(state)) is not None:
        basis = f"{state['tokens']:,} tokens, {int(percent)}% of the way to compaction"
    else:
        score, estimate = state["score"], state["estimate"]
        basis = f"an estimate from a tool-call score of {score:g} and about {estimate:,} tokens of output"
    return [" ".join([f"Context pressure is {LEVELS[level]}: {basis}.", *advice])] if advice else []


def read_pressure(session_id: str, now: float) -> Signal | None:
    """A signal that rests on the real context size, else the newer of intercheck's and interpulse's."""
    found = filter(None, (read(channel, session_id, now) for channel in (PRESSURE, PULSE_PRESSURE)))
    return min(found, key=lambda signal: ("pct_to_compaction" not in signal.payload, signal.age), default=None)


def _percent(state: JsonObject) -> float | None:
    """Of the way to compaction; None if the real context size is not known."""
    return min(1000, state["tokens"] * 1000 // state["limit"]) / 10 if state["tokens"] and state["limit"] else None
