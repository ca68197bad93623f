"""What an import leaves with a stored session, so that the next can skip it.

It is kept with the rows that it vouches for, so it is gone whenever they are: in another database, or after a restore.
"""

from __future__ import annotations

from dataclasses import astuple, dataclass

from evidence.wire.records import READER, digest
from interverse_site.importing.reading import Task
from signals.base.home import VERSION


@dataclass(frozen=True)
class Receipt:
    seal: str  # of the files, and of all else that decides how they are read
    dispatches: int
    verdicts: int
    broken_lines: int

    def __str__(self) -> str:
        return " ".join(map(str, astuple(self)))

    @classmethod
    def parse(cls, text: str) -> Receipt | None:
        seal, *counts = text.split(" ")
        if len(counts) != 3 or not all(count.isdecimal() for count in counts):
            return None
        return cls(seal, *map(int, counts))


def seal_of(task: Task) -> str:
    place = task.place
    return digest(task.file.state, READER, VERSION, place.source, place.roles, place.stores_details)
