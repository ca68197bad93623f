"""Whether events reach the hooks, and go from there into storage."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from django.db.models import Max

from evidence.models import Project
from hooks.models import Token
from hooks.queue.spool import OUTBOX, SET_ASIDE, SPOOL, waiting
from hooks.wiring.problems import wiring_problems
from hooks.wiring.projects import known_projects
from interverse_site.doctor.results import ERROR, NOTE, OK, WARNING, Result, ago, run
from signals.base.checkout import Checkout
from signals.base.fastjson import as_text, decode
from signals.base.files import read_bytes, read_object
from signals.base.home import home_path
from signals.base.log import MAX_LOG_BYTES, log_path
from signals.base.text import counted
from signals.base.timestamps import parse_utc

QUIET_DAYS = 14
STUCK_SECONDS = 15 * 60
LOG_DAYS = 7
ERRORS_SHOWN = 3


def check_wiring(checkout: Checkout, *, has_data: bool) -> Iterator[Result]:
    if not (problems := wiring_problems(Path(checkout.root))):
        yield Result(OK, "Claude Code runs the hooks here.")
    for problem, remedy, kind in problems:
        if kind == "unwired" and has_data and Token.objects.exists():
            yield Result(NOTE, "No hooks are wired, which a team's server does not need.", f"To record here: {remedy}")
        elif kind == "unwired" and not checkout.git_folder and (wired := known_projects()):
            remedy = run("doctor", "--project", str(wired[0]))
            yield Result(NOTE, f"The hooks are wired in {counted(len(wired), 'project')} only.", remedy)
        else:
            yield Result(WARNING if kind == "minor" else ERROR, problem, remedy)


def check_last_event(checkout: Checkout, *, has_data: bool) -> Iterator[Result]:
    """Without a database to ask, the spool's folder shows when a hook last wrote to it."""
    last = max(_times([home_path(SPOOL)]), default=None)
    place = "on this machine"
    if has_data:
        project = Project.objects.known_as(checkout.project_key)
        stored = project.last_event_at if project else Project.objects.aggregate(last=Max("last_event_at"))["last"]
        last = stored.timestamp() if stored else None
        place = f"in {project or 'any project'}"
    remedy = "Start a new Claude Code session where the hooks are wired, and run doctor again."
    if last is None:
        yield Result(WARNING, f"No hook event has been seen {place}.", remedy)
    elif time.time() - last > QUIET_DAYS * 86400:
        yield Result(WARNING, f"The last hook event {place} came {ago(last)}.", remedy)
    else:
        yield Result(OK, f"The last hook event {place} came {ago(last)}.")


def check_backlog() -> Iterator[Result]:
    spooled, posted = _times(waiting(SPOOL)), _times(waiting(OUTBOX))
    if not spooled and not posted:
        yield Result(OK, "Nothing waits in the spool or the outbox.")
        return
    oldest = min(spooled + posted)
    yield Result(
        ERROR if time.time() - oldest > STUCK_SECONDS else WARNING,
        f"Not stored yet: {counted(len(spooled), 'event')} in the spool and {counted(len(posted), 'file')} in the "
        f"outbox. The oldest came {ago(oldest)}.",
        f"{run('record_sample')}, which stores them or says why it cannot. Nothing is lost meanwhile.",
    )


def check_set_aside() -> Iterator[Result]:
    if not (paths := waiting(SET_ASIDE)):
        yield Result(OK, "Nothing has been set aside.")
        return
    why = as_text(read_object(max(paths, key=os.path.getmtime)).get("reason")) or "it could not be read"
    yield Result(
        WARNING,
        f"{counted(len(paths), 'file')} could not be stored. The latest: {why}",
        f"Look at them in {home_path(SET_ASIDE)}, then delete them. Importing transcripts brings back any lost run.",
    )


def check_log() -> Iterator[Result]:
    errors = list(_logged_errors(time.time() - LOG_DAYS * 86400))
    if not errors:
        yield Result(OK, f"None in the last {LOG_DAYS} days.")
    counts = Counter(message for _, message in errors)
    last_at = {message: at for at, message in errors}
    remedy = f"Mend what it names. {log_path()} has {counted(len(errors), 'error')} of the last {LOG_DAYS} days."
    for message in sorted(last_at, key=last_at.__getitem__, reverse=True)[:ERRORS_SHOWN]:
        yield Result(WARNING, f"{message} ({counted(counts[message], 'time')}, last {ago(last_at[message])})", remedy)


def _logged_errors(since: float) -> Iterator[tuple[float, str]]:
    for path in filter(os.path.exists, (f"{log_path()}.1", log_path())):
        for line in decode(read_bytes(path, 64 * MAX_LOG_BYTES)).splitlines():
            stamp, _, message = line.partition(" ERROR ")
            if (at := parse_utc(stamp)) and at >= since:
                yield at, message


def _times(paths: Sequence[str]) -> list[float]:
    """When each file was last written. One that the worker has taken meanwhile is left out."""
    times = []
    for path in paths:
        with suppress(FileNotFoundError):
            times.append(os.path.getmtime(path))
    return times
