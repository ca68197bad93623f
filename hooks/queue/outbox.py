"""Records that wait to be stored, and those that never can be."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from canaries.records import clean_record
from evidence.wire.fields import BadRecord, Record
from evidence.wire.records import digest
from hooks.queue.spool import OUTBOX, SET_ASIDE, new_name, waiting
from signals.base import fastjson
from signals.base.files import make_folder, read_bytes, remove, write_atomic, write_object
from signals.base.home import home_path
from signals.base.log import log_error

FORMAT = 1
BATCH_RECORDS = 500
BATCH_BYTES = 1024 * 1024
MAX_FILE_BYTES = 64 * 1024 * 1024

# A spool entry carries its session's token and perhaps a whole report, and may be too damaged to parse.
_PRIVATE = re.compile(rb'(?:(?<="INTERVERSE_TOKEN":")|(?<="report":"))(?:[^"\\]+|\\.)++|ivt_[\w-]+')


@dataclass
class Parcel:
    """One project's records for one destination."""

    project: str
    server: str  # empty for this machine's database
    records: list[Record]
    root: str = ""
    bead_env: dict[str, str] | None = None  # the sending session's settings, if it asked for beads
    names_database: bool = True  # False if the sending session left that to the machine
    format: int = FORMAT

    @property
    def lane(self) -> str:
        """Parcels of one lane are stored in order. One lane's trouble does not hold up another."""
        return digest(self.server or self.names_database, self.project)

    @property
    def is_sound(self) -> bool:
        has_texts = all(isinstance(text, str) for text in (self.project, self.server, self.root))
        return self.format == FORMAT and has_texts and bool(self.project) and isinstance(self.records, list)


def post(parcel: Parcel) -> None:
    write_object(home_path(OUTBOX, f"{parcel.lane}.{new_name()}"), asdict(parcel), durable=True)


def lanes() -> dict[str, list[str]]:
    paths = defaultdict(list)
    for path in waiting(OUTBOX):
        paths[os.path.basename(path).partition(".")[0]].append(path)
    return paths


def parcels() -> Iterator[tuple[str, Parcel]]:
    return ((path, parcel) for path in waiting(OUTBOX) if (parcel := open_parcel(path)))


def readdress(path: str, parcel: Parcel, server: str) -> None:
    """It keeps its age, and with it its place in the order."""
    if server != parcel.server:
        moved = replace(parcel, server=server)
        name = os.path.basename(path).partition(".")[2]
        write_object(home_path(OUTBOX, f"{moved.lane}.{name}"), asdict(moved), durable=True)
        remove(path)


def open_parcel(path: str) -> Parcel | None:
    """None if it was damaged, and has been set aside."""
    try:
        parcel = Parcel(**fastjson.loads(read_bytes(path, MAX_FILE_BYTES)))
        if not parcel.is_sound:
            raise ValueError("its format is not known")
    except (OSError, TypeError, ValueError) as error:
        if getattr(error, "errno", None):
            raise  # the machine's trouble, not the parcel's
        set_aside_file(path, str(error))
        return None
    return parcel


def cleaned(records: Iterable[Record], project: str) -> Iterator[Record]:
    """Nothing reaches the outbox or the server with a secret in its text."""
    for record in records:
        try:
            yield clean_record(record)
        except BadRecord as error:
            kept = {name: record.get(name) for name in ("kind", "session", "at", "agent", "tool_use_id", "run_id")}
            set_aside_record(project, kept, str(error))


def batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Each small enough for one request and one short transaction."""
    batch: list[Record] = []
    size = 0
    for record in records:
        weight = len(ascii(record))
        if batch and (len(batch) >= BATCH_RECORDS or size + weight > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += weight
    if batch:
        yield batch


def set_aside_file(path: str, why: str) -> None:
    target = home_path(SET_ASIDE, os.path.basename(path))
    try:
        write_atomic(target, _PRIVATE.sub(b"[REDACTED]", read_bytes(path, MAX_FILE_BYTES)), durable=True)
        remove(path)
    except OSError as error:
        if error.errno:
            raise
        make_folder(os.path.dirname(target))
        os.replace(path, target)  # too large, or no file: no hook wrote it
    log_error(f"An entry was set aside as {target}: {why}")


def set_aside_record(project: str, record: Record, why: str) -> None:
    target = home_path(SET_ASIDE, f"record-{digest(project, record)}.json")  # once, however often it is sent
    write_object(target, {"project": project, "reason": why, "record": record}, durable=True)
    log_error(f"A record was set aside as {target}: {why}")


def set_aside_rejected(project: str, records: Sequence[Record], answer: Record) -> None:
    for rejection in answer["rejected"]:
        set_aside_record(project, records[rejection["index"]], rejection["reason"])
