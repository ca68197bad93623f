"""The worker's turn at reading. It comes after events are stored, under a lock of its own, and delays none of them."""

import os
import time
from dataclasses import replace
from typing import Any

from evidence.confidence import read_confidence
from hooks.queue import outbox
from hooks.reading.consent import consent, setup_of_worker
from signals.base.checkout import find_checkout
from signals.base.files import Lock
from signals.base.home import home_path
from signals.base.log import log_failure, log_warning
from signals.base.refusal import Refusal
from signals.base.session_state import LockedState

QUIET_SECONDS = 4 * 3600  # a session that is silent so long is over
PAUSE_SECONDS = 600
LOOK_SECONDS = 3600
FOLLOW_UP_AGES = (3 * 3600, 7 * 86400)


def watch(session: str, transcript: str, parcel: outbox.Parcel, *, has_ended: bool) -> None:
    """Notes that a session with runs has changed. `parcel` says where its records go."""
    if not consent():
        return
    address = vars(replace(parcel, records=[], bead_env=None))
    with _watched() as state:
        note = {"sent": [], "parcel": address, "with_details": False} | state["sessions"].get(session, {})
        if os.path.isdir(parcel.root):  # a worktree is often gone by its session's end
            note["parcel"] = address | {"root": find_checkout(parcel.root).main}
            note["with_details"] = read_confidence(parcel.root)[0].store_finding_details
        note |= {"transcript": transcript, "has_ended": has_ended, "at": time.time(), "look_at": 0}
        state["sessions"] = state["sessions"] | {session: note}


def take_turn() -> bool:
    """Whether it has put records in the outbox. A worker that finds another at it leaves its sessions to that one."""
    lock, has_posted = Lock(home_path("locks", "reader"), 0), False
    while consent() and (due := _due()) and lock.acquire():
        try:
            for session, note in due.items():
                has_posted |= _look(session, note)
        finally:
            lock.release()
    return has_posted


def _watched() -> LockedState:
    return LockedState(home_path("reader-sessions.json"), {"sessions": {}})


def _due() -> dict[str, Any]:
    with _watched() as state:
        return {session: note for session, note in state["sessions"].items() if note["look_at"] <= time.time()}


def _look(session: str, note: dict[str, Any]) -> bool:
    sent = list(note["sent"])
    try:
        wait = _read(note, sent)
    except Refusal as refusal:
        log_warning(f"No review is read: {refusal}")
        wait = PAUSE_SECONDS
    except Exception as error:
        log_failure(f"Having a model read the session {session}", error)
        wait = None
    with _watched() as state:
        sessions = dict(state["sessions"])
        if (now := sessions.pop(session, note)) != note:
            sessions[session] = now | {"sent": sent}
        elif wait:
            sessions[session] = note | {"sent": sent, "look_at": time.time() + wait}
        state["sessions"] = sessions
    return sent != note["sent"]


def _read(note: dict[str, Any], sent: list[str]) -> float | None:
    """Returns the seconds until it is worth another look, if it ever is."""
    from hooks.reading.asking import Asker, Result, account
    from hooks.reading.sessions import FOLLOWED_SECONDS, SessionToRead

    with account() as state:
        if state["problem"] and 0 <= time.time() - state["problem_at"] < PAUSE_SECONDS:
            return PAUSE_SECONDS
    asker = Asker(setup_of_worker(), is_worker=True)
    # Answers are kept for longer than this, so none that was paid for has been forgotten.
    since = time.time() - FOLLOWED_SECONDS
    parcel = outbox.Parcel(**note["parcel"])
    session = SessionToRead(note["transcript"], parcel, with_details=note["with_details"], since=since)
    is_over = note["has_ended"] or session.is_over(QUIET_SECONDS)
    settled = [question for question, is_settled in session.unread() if is_settled or is_over]
    results: list[Result] = []
    for questions in (settled, session.follow_ups(asker.setup.env, FOLLOW_UP_AGES)):
        results += asker.ask(question for question in questions if consent())
    for key, records in session.records(sent).items():
        outbox.post(replace(parcel, records=list(outbox.cleaned(records, parcel.project))))
        sent.append(key)
    if not all(asker.settled(result.question) for result in results):
        return PAUSE_SECONDS
    return LOOK_SECONDS if not is_over or any(session.unfixed()) else None
