"""The worker's second step: stores the outbox, in the database or on the team's server."""

import os
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from evidence.beads import create_beads
from evidence.wire.fields import Record
from hooks.api.backend import Backend, Unavailable, Unreachable
from hooks.backends import backend_for
from hooks.queue import outbox
from hooks.queue.database_choice import chosen_database, is_sessions_database, named_databases
from hooks.queue.outbox import Parcel
from signals.base.env_file import read_env_file
from signals.base.fastjson import as_number
from signals.base.files import read_object, remove, write_object
from signals.base.home import home_path
from signals.base.log import log_failure, log_warning
from signals.base.refusal import Refusal

FIRST_PAUSE_SECONDS = 2
LONGEST_PAUSE_SECONDS = 300
BEAD_SECONDS = 20
ANOTHER_DATABASE = (
    "Some records come from a session that uses another database, and wait for a process with its settings. "
    "To store all sessions in one database, name it in the .env alone, as INTERVERSE_DATABASE_URL."
)


@dataclass
class Delivery:
    patient: bool  # it leaves a failing server alone for a while
    problems: list[str] = field(default_factory=list)  # why anything is still waiting
    database: Backend | None = None  # this machine's, if anything was stored in it
    silent_servers: set[str] = field(default_factory=set)  # each is waited for once, not once a project

    def try_lane(self, lane: str, paths: list[str]) -> None:
        pause = home_path("pauses", lane)
        for group, is_last in _groups(paths):
            first = next(iter(group.values()))
            if not first.server and not _is_for_this_database(first):
                wanted = chosen_database(first.databases or {}, read_env_file()) or "the embedded one"
                raise Refusal(f"{ANOTHER_DATABASE} That session's is {wanted}.")
            backend = backend_for(first.project, first.server, folder=first.root)
            if self.patient and _is_paused(pause, backend):
                return
            if first.server in self.silent_servers:
                _lengthen(pause, backend)
                return
            try:
                _store(backend, group, is_last)
            except Unavailable as error:
                _lengthen(pause, backend)
                if isinstance(error, Unreachable):
                    self.silent_servers.add(first.server)
                raise
            if not backend.server:
                self.database = backend
        remove(pause)


def deliver_outbox(*, patient: bool) -> Delivery:
    delivery = Delivery(patient)
    for lane, paths in outbox.lanes().items():
        try:
            delivery.try_lane(lane, paths)
        except (Refusal, OSError) as error:
            delivery.problems.append(str(error))
            log_warning(f"Records are waiting in the outbox: {error}")
        except Exception as error:
            delivery.problems.append(f"Storing records failed: {type(error).__name__}: {error}.")
            log_failure("Storing records", error)
    return delivery


def take_other_databases_records() -> None:
    """Has what waits for any other database, such as one that is gone, stored in the one that this process uses."""
    databases = named_databases(os.environ)
    for path, parcel in outbox.parcels():
        if not parcel.server and not _is_for_this_database(parcel):
            outbox.repost(path, replace(parcel, names_database=bool(databases), databases=databases))


def make_beads(
    root: str, attention: Sequence[Record], env: dict[str, str], warn: Callable[[str], None] = log_warning
) -> list[str]:
    """The evidence is stored by now, so a failure here is only reported."""
    if not attention or not os.path.isdir(root):
        return []
    try:
        return create_beads(root, attention, env={**os.environ, **env}, timeout=BEAD_SECONDS)
    except (Refusal, OSError) as error:
        warn(f"No bead was created: {error}")
        return []


def _is_for_this_database(parcel: Parcel) -> bool:
    if parcel.databases is None and parcel.names_database:
        return True  # version 0.1 did not note which one
    return is_sessions_database(parcel.databases or {}, os.environ, read_env_file())


def _groups(paths: list[str]) -> Iterator[tuple[dict[str, Parcel], bool]]:
    """A day offline leaves many small parcels, which travel together: by path, and whether they are the last."""
    group: dict[str, Parcel] = {}
    for path in paths:
        if (parcel := outbox.open_parcel(path)) is None:
            continue
        is_full = sum(len(held.records) for held in group.values()) >= outbox.BATCH_RECORDS
        if is_full or any((held.bead_env, held.root) != (parcel.bead_env, parcel.root) for held in group.values()):
            yield group, False
            group = {}
        group[path] = parcel
    if group:
        yield group, True


def _store(backend: Backend, group: dict[str, Parcel], is_last: bool) -> None:
    """Canaries are judged only once no more is to come."""
    attention, first = [], next(iter(group.values()))
    records = [record for parcel in group.values() for record in parcel.records]
    batches = list(outbox.batches(records)) if backend.server else [records]
    for batch in batches:
        answer = backend.send(batch, source="hooks", more=not is_last or batch is not batches[-1])
        for rejection in answer["rejected"]:
            outbox.set_aside_record(backend.project, batch[rejection["index"]], rejection["reason"])
        attention += answer["attention"]
    if first.bead_env:
        make_beads(first.root, attention, first.bead_env)
    for path in group:
        remove(path)


def _is_paused(pause: str, backend: Backend) -> bool:
    """A new token ends a pause."""
    state = read_object(pause)
    left = (as_number(state.get("until")) or 0) - time.time()
    return 0 < left <= LONGEST_PAUSE_SECONDS and state.get("credentials") == backend.credentials


def _lengthen(pause: str, backend: Backend) -> None:
    if backend.credentials:
        earlier = as_number(read_object(pause).get("seconds"))
        seconds = min(2 * earlier, LONGEST_PAUSE_SECONDS) if earlier else FIRST_PAUSE_SECONDS
        until = time.time() + seconds * random.uniform(0.5, 1)
        write_object(pause, {"seconds": seconds, "until": until, "credentials": backend.credentials})
