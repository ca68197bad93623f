"""Weeks of reviews whose findings have fates, stored in one batch."""

import itertools
import time
from dataclasses import dataclass

from hooks.pipeline.event_records import session_record
from tests.support.history import run_records

HOUR = 3600
SONNET, OPUS = "claude-sonnet-4-6", "claude-opus-4-7"  # $15 and $25 per million tokens of output
_sessions = itertools.count(1)


@dataclass
class Reviewer:
    """It reports the same severities in each run, or None for a report that cannot be read. Fates come in turns."""

    severities: list | None
    fates: str = "open"
    model: str = SONNET
    tokens: int = 10_000
    prompt_version: str = ""
    basis: str = "model"  # with "words" its fates are guesses, as version 0.2 made them

    def __post_init__(self):
        self.turns = itertools.cycle(self.fates.split())


def reviews(history, count, reviewers, *, hours=1, source="local"):
    """Returns the sessions' ids."""
    records, names = [], []
    for _ in range(count):
        history.clock.shift(hours * HOUR)
        name, now = f"month-{next(_sessions):04}", time.time()
        records.append({**session_record(name, now - 120, "started", str(history.root)), "source": source})
        for agent, reviewer in reviewers.items():
            records += _run(name, agent, reviewer, now)
        records.append(session_record(name, now, "ended"))
        names.append(name)
    history.store(records)
    return names


def _run(session, agent, reviewer, now):
    known = {"job": "review", "model": reviewer.model, "prompt_version": reviewer.prompt_version}
    run, *verdicts = run_records(session, agent, reviewer.severities, at=now - 90, tokens=reviewer.tokens, **known)
    fates = [
        {"position": position, "title": finding["title"], "fate": next(reviewer.turns), "basis": reviewer.basis}
        for verdict in verdicts
        for position, finding in enumerate(verdict["findings"])
    ]
    ids = {name: run[name] for name in ("session", "run_id", "tool_use_id")}
    return [run, *verdicts, {"kind": "fates", "at": now, "findings": fates, **ids}]
