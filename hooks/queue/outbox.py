"""Records that wait to be stored, and those that never can be."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, with_config

from canaries.records import clean_record
from evidence.wire.fields import BadRecord, Record
from evidence.wire.records import digest
from hooks.queue.database_choice import named_databases
from hooks.queue.spool import OUTBOX, SET_ASIDE, new_name, parcel_files
from signals.base import fastjson
from signals.base.files import UnfitFile, make_folder, read_bytes, remove, write_atomic, write_object
from signals.base.home import home_path
from signals.base.log import log_error

BATCH_RECORDS = 500
BATCH_BYTES = 1024 * 1024
MAX_FILE_BYTES = 64 * 1024 * 1024

# A spool entry carries its session's token and perhaps a whole report, and may be too damaged to parse.
_PRIVATE = re.compile(rb'(?:(?<="INTERVERSE_TOKEN":")|(?<="report":"))(?:[^"\\]+|\\.)++|ivt_[\w-]+')


@with_config(extra="forbid")
@dataclass
class Parcel:
    """One project's records for one destination."""

    project: Annotated[str, Field(min_length=1)]
    server: str  # empty for this machine's database
    records: list[Record]
    root: str = ""
    bead_env: dict[str, str] | None = None  # the sending session's settings, if it asked for beads
    names_database: bool = True  # False if the sending session left that to the machine
    format: Literal[1] = 1
    databases: dict[str, str] | None = None  # the sender's `named_databases`; None if it did not say

    @property
    def lane(self) -> str:
        """Parcels of one lane are stored in order. One lane's trouble does not hold up another."""
        if self.databases and not self.server:
            return digest(sorted(self.databases.items()), self.project)
        return digest(self.server or self.names_database, self.project)


_PARCEL = TypeAdapter(Parcel)


def post(parcel: Parcel) -> None:
    write_object(home_path(OUTBOX, f"{parcel.lane}.{new_name()}"), vars(parcel), durable=True)


def post_from_command(parcel: Parcel) -> None:
    """What this process could not store waits for the database that it would have used."""
    databases = named_databases(os.environ)
    post(replace(parcel, names_database=bool(databases), databases=databases))


def lanes() -> dict[str, list[str]]:
    paths = defaultdict(list)
    for path in parcel_files():
        paths[os.path.basename(path).partition(".")[0]].append(path)
    return paths


def parcels() -> Iterator[tuple[str, Parcel]]:
    for path in parcel_files():
        if parcel := open_parcel(path):
            yield path, parcel


def repost(path: str, parcel: Parcel) -> None:
    """Puts it in the outbox in place of that file. It keeps its age, and with it its place in the order."""
    age = os.path.basename(path).partition(".")[2]
    target = home_path(OUTBOX, f"{parcel.lane}.{age}")
    write_object(target, vars(parcel), durable=True)
    if target != path:
        remove(path)


def open_parcel(path: str) -> Parcel | None:
    """None if it was damaged, and has been set aside."""
    try:
        return _PARCEL.validate_python(fastjson.loads(read_bytes(path, MAX_FILE_BYTES)))
    except ValueError:
        set_aside_file(path, "it is not a parcel of records in a format that this version knows")
        return None


def cleaned(records: Iterable[Mapping[str, object]], project: str) -> Iterator[Record]:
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
    except UnfitFile:
        make_folder(os.path.dirname(target))
        os.replace(path, target)  # too large, or no file: no hook wrote it
    log_error(f"An entry was set aside as {target}: {why}")


def set_aside_record(project: str, record: Record, why: str) -> None:
    target = home_path(SET_ASIDE, f"record-{digest(project, record)}.json")  # once, however often it is sent
    write_object(target, {"project": project, "reason": why, "record": record}, durable=True)
    log_error(f"A record was set aside as {target}: {why}")
