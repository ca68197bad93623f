"""The worker's first step: spool entries become records in the outbox. It needs no Django, so it is quick to start."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from canaries.routing.routing_file import RoutingFile
from canaries.routing.survey import survey
from evidence.wire.fields import Record
from hooks.fast.spooling import BEAD_SETTINGS, FORMAT
from hooks.pipeline.event_records import event_records
from hooks.queue import outbox
from hooks.queue.outbox import Parcel
from hooks.queue.spool import SPOOL, waiting
from hooks.team.enrolment import Enrolment
from signals.base import fastjson
from signals.base.files import read_bytes, read_object, remove, write_object
from signals.base.home import home_path
from signals.base.log import log_failure, log_warning
from signals.base.session_state import state_path

ENTRIES_A_ROUND = 200
MAX_ENTRY_BYTES = 16 * 1024 * 1024
LOCK_SECONDS = 3


def collect_spool() -> None:
    """An entry is removed only once its records are safely in the outbox. Raises OSError if they cannot be."""
    while paths := waiting(SPOOL)[:ENTRIES_A_ROUND]:
        _collect(paths)


def bead_settings(env: Mapping[str, str]) -> dict[str, str] | None:
    """What `bd` needs of a session's environment, if that session asks for beads."""
    wanted = env.get("INTERSYNTH_AUTO_BEAD", "").strip().lower() == "true"
    return {name: env[name] for name in BEAD_SETTINGS if name in env} if wanted else None


def recorded_project(session: str) -> str:
    """The project that this machine's hooks put a session in, if they did lately."""
    return fastjson.as_text(read_object(_project_marker(session)).get("project"))


def _collect(paths: list[str]) -> None:
    enrolment = Enrolment.load()
    parcels: dict[tuple[Any, ...], Parcel] = {}
    for path in paths:
        try:
            entry = _read(path)
            project = _project_of(entry)
            records = list(outbox.cleaned(event_records(entry), project))
            server = enrolment.server_for_session(project, entry["env"])
            bead_env = bead_settings(entry["env"])
            place = (entry["root"], entry["routing_path"], project, server, entry["names_database"], repr(bead_env))
        except Exception as error:
            if _is_our_trouble(error):
                raise
            outbox.set_aside_file(path, f"{type(error).__name__}: {error}")
            continue
        parcels.setdefault(
            place, Parcel(project, server, [], entry["root"], bead_env, entry["names_database"])
        ).records += records
    enrolment.save()
    for (root, routing_path, *_), parcel in parcels.items():
        parcel.records += outbox.cleaned(_survey(RoutingFile(root, routing_path)), parcel.project)
        outbox.post(parcel)
    for path in paths:
        remove(path)


def _is_our_trouble(error: Exception) -> bool:
    """A full disk, say, is no fault of the entry. Trouble in one project's folder must not hold up the others."""
    return (
        isinstance(error, OSError) and bool(error.errno) and str(error.filename or home_path()).startswith(home_path())
    )


def _read(path: str) -> Record:
    entry = fastjson.loads(read_bytes(path, MAX_ENTRY_BYTES))
    if not isinstance(entry, dict) or entry.get("format") != FORMAT:
        raise ValueError("it is not a spool entry of a format that this version knows")
    return entry


def _project_of(entry: Record) -> str:
    """A worktree is often deleted just before its session's last event."""
    known = recorded_project(entry["session"])
    if known and not os.path.isdir(entry["root"]):
        return known
    if known != entry["project"]:
        write_object(_project_marker(entry["session"]), {"project": entry["project"]})
    return str(entry["project"])


def _project_marker(session: str) -> str:
    return state_path(session, ".project")


def _survey(file: RoutingFile) -> list[Record]:
    if not os.path.isdir(file.root):
        return []
    try:
        with file.locked(LOCK_SECONDS):
            return survey(file)
    except OSError as error:
        log_warning(f"The routing file of {file.root} will be read at its next event: {error}")
    except Exception as error:
        log_failure(f"Reading the settings of {file.root}", error)
    return []
