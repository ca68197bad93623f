"""Reads a transcript from where it was last left."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from evidence.transcripts.lines import MAX_LINE_BYTES, parse_line, seconds_of

BUFFER_BYTES = 1 << 16

_STAMP = re.compile(rb'"timestamp": ?"([^"]{10,40})"')


@dataclass
class Bookmark:
    """Two places in one transcript, in bytes."""

    first: int = 0  # the first line that is no older than the first report
    next: int = 0  # the first line that has not been read

    def new_lines(self, path: str, since: float) -> Iterator[bytes]:
        """Moves past the lines that were added, and gives them from the first that was written at `since` or later."""
        for raw in self._whole_lines(path):
            is_early = self.first == self.next and not _has_reached(raw, since)
            self.next += len(raw)
            if is_early:
                self.first = self.next
            else:
                yield raw

    def _whole_lines(self, path: str) -> Iterator[bytes]:
        try:
            size = os.path.getsize(path)
            if size == self.next or not os.path.isfile(path):
                return
            if size < self.next:  # it has been written anew
                self.first = self.next = 0
            with open(path, "rb", BUFFER_BYTES) as file:
                file.seek(self.next)
                while (raw := file.readline(MAX_LINE_BYTES)) and not _is_half_written(raw):
                    yield raw
        except OSError:
            return


def _is_half_written(raw: bytes) -> bool:
    return not raw.endswith(b"\n") and len(raw) < MAX_LINE_BYTES and not parse_line(raw)


def _has_reached(raw: bytes, since: float) -> bool:
    """It spares parsing all that came before a review. A line's own time follows its message."""
    found = _STAMP.search(raw, max(raw.rfind(b'"timestamp"'), 0))
    at = seconds_of(found[1].decode(errors="replace")) if found else None
    return at is not None and at >= since
