"""The worker's first step: spool entries become records in the outbox. It needs no Django, so it is quick to start."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from canaries.routing.routing_file import RoutingFile
from canaries.routing.survey import survey
from evidence.wire.fields import Record
from hooks.fast.alerts import EVERY_PROJECT, end_trouble, note_trouble
from hooks.fast.spooling import BEAD_SETTINGS
from hooks.pipeline.event_records import Entry, LiveSession, read_entry
from hooks.queue import outbox
from hooks.queue.outbox import Parcel
from hooks.queue.spool import SPOOL
from hooks.reading.turn import watch
from hooks.team.enrolment import Enrolment
from signals.base.checkout import find_checkout
from signals.base.files import files_in, remove
from signals.base.home import home_path
from signals.base.log import Attempt, log_failure, log_warning
from signals.base.refusal import Refusal

ENTRIES_A_ROUND = 1000
LOCK_SECONDS = 3
_SESSIONS_OWN = {"session", "transcript", "root", "project", "routing_path", "source", "env", "databases"}


def collect_spool(left: dict[str, str] | None = None, *, patient: bool = False) -> None:
    """An entry is removed only once its records are safely in the outbox. Raises OSError if they cannot be.

    Those that stay join `left`. A `patient` worker leaves the entries of a turn that is not over. One that our own
    code fails on stays for a version that does better, and `left` has the reason.
    """
    left = {} if left is None else left
    while paths := [path for path in files_in(SPOOL) if path not in left][:ENTRIES_A_ROUND]:
        _collect(paths, left, patient)


def bead_settings(env: Mapping[str, str]) -> dict[str, str] | None:
    """What `bd` needs of a session's environment, if that session asks for beads."""
    wanted = env.get("INTERSYNTH_AUTO_BEAD", "").strip().lower() == "true"
    return {name: env[name] for name in BEAD_SETTINGS if name in env} if wanted else None


def _collect(paths: list[str], left: dict[str, str], patient: bool) -> None:
    enrolment = _load_enrolment()
    parcels: dict[tuple[str, ...], Parcel] = {}  # one for each checkout and destination, so that it is surveyed once
    taken: list[LiveSession] = []
    for entries in _by_session(paths):
        try:
            session = LiveSession(list(entries.values()))
            if patient and not session.is_due():
                left.update(dict.fromkeys(entries, ""))
                continue
            parcel = _parcel_of(session, enrolment)
        except Exception as error:
            if _is_our_trouble(error):
                raise
            log_failure(f"Reading the event {max(entries)}", error)
            left.update(dict.fromkeys(entries, f"Reading an event failed: {type(error).__name__}: {error}."))
            continue
        key = (session.last.routing_path, session.last.source, parcel.lane, parcel.root, repr(parcel.bead_env))
        parcels.setdefault(key, replace(parcel, records=[])).records += parcel.records
        taken.append(session)
    enrolment.save()
    for (routing_path, source, *_), parcel in parcels.items():
        _post(parcel, routing_path, source)
    for session in taken:
        session.remember()
    for path in paths:
        if path not in left:
            remove(path)


def _by_session(paths: list[str]) -> list[dict[str, Entry]]:
    """By path. A session that is resumed with other settings counts as another."""
    sessions: dict[str, dict[str, Entry]] = defaultdict(dict)
    for path in paths:
        try:
            entry = read_entry(path)
        except ValueError as error:
            outbox.set_aside_file(path, str(error))
        else:
            sessions[repr(entry.model_dump(include=_SESSIONS_OWN))][path] = entry
    return list(sessions.values())


def _load_enrolment() -> Enrolment:
    try:
        enrolment = Enrolment.load()
    except Refusal as refusal:
        note_trouble(EVERY_PROJECT, f"reviews are kept, but not stored, until a settings file is mended. {refusal}")
        raise
    end_trouble(EVERY_PROJECT)
    return enrolment


def _parcel_of(session: LiveSession, enrolment: Enrolment) -> Parcel:
    entry, project = session.last, session.project()
    server = enrolment.server_for_session(project, entry.env)
    bead_env = bead_settings(entry.env)
    parcel = Parcel(project, server, [], entry.root, bead_env, entry.names_database, databases=entry.databases)
    parcel.records = [record.model_dump() for record in session.records(parcel.lane)]
    if any(record["kind"] == "run" for record in parcel.records):
        watch(entry.session, entry.transcript, parcel, has_ended=session.has_ended)
    return parcel


def _post(parcel: Parcel, routing_path: str, source: str) -> None:
    checkout = find_checkout(parcel.root)
    if checkout.root == parcel.root and checkout.project_key == parcel.project:
        checkout.remember()
    surveyed: list[Record] = []
    # A job's checkout is often of an unmerged change, whose overrides and settings are not yet the project's.
    if source != "ci" and os.path.isdir(parcel.root):
        with Attempt(f"Reading the settings of {parcel.root}"):
            try:
                with (file := RoutingFile(parcel.root, routing_path)).locked(LOCK_SECONDS):
                    surveyed = survey(file)
            except OSError as error:
                log_warning(f"The routing file of {parcel.root} will be read at its next event: {error}")
    parcel.records += outbox.cleaned(surveyed, parcel.project)
    outbox.post(parcel)


def _is_our_trouble(error: Exception) -> bool:
    """A full disk, say, is no fault of the entry. Trouble in one project's folder must not hold up the others."""
    if not isinstance(error, OSError) or not error.errno:
        return False
    return not error.filename or str(error.filename).startswith(home_path())
