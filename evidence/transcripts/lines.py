"""Streams a transcript's lines. Only those that a reader asks for are parsed."""

import codecs
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, BinaryIO

import orjson

from signals.base.fastjson import as_dict, as_list, as_text

MAX_LINE_BYTES = 16 * 1024 * 1024
BUFFER_BYTES = 1 << 18
RESULT_HEAD_BYTES = 800
_OPENING_BRACE = ord("{")

Line = dict[str, Any]


@dataclass
class LineReader:
    """Reads and parses lines, and counts what it could not read."""

    broken_lines: int = 0
    unreadable_files: int = 0

    def lines(self, path: str, buffer_bytes: int = BUFFER_BYTES) -> Iterator[bytes]:
        """Lines that look like one JSON object. Others, and those over the limit, are counted as broken."""
        if not os.path.isfile(path):
            return
        try:
            with open(path, "rb", buffer_bytes) as file:
                while line := file.readline(MAX_LINE_BYTES):
                    if line[0] == _OPENING_BRACE and line[-2:] == b"}\n":
                        yield line
                    elif tidied := self._tidied(line, file):
                        yield tidied
        except OSError:
            self.unreadable_files += 1

    def parse(self, line: bytes) -> Line:
        parsed = parse_line(line)
        if parsed is None:
            self.broken_lines += 1
        return parsed or {}

    def _tidied(self, line: bytes, file: BinaryIO) -> bytes:
        """Without a BOM or spaces around it. Empty if it is blank or broken."""
        if len(line) == MAX_LINE_BYTES and not line.endswith(b"\n"):
            self.broken_lines += 1
            while line and not line.endswith(b"\n"):
                line = file.readline(BUFFER_BYTES)
            return b""
        line = line.removeprefix(codecs.BOM_UTF8).strip()
        if line.startswith(b"{") and line.endswith(b"}"):
            return line
        self.broken_lines += bool(line)
        return b""


def parse_line(line: bytes) -> Line | None:
    """None if it is no JSON."""
    try:
        return as_dict(orjson.loads(line))
    except ValueError:
        pass
    try:  # the client also writes raw control characters and halves of surrogate pairs
        return as_dict(json.loads(line.decode(errors="replace"), strict=False))
    except (ValueError, RecursionError):
        return None


def mark_of_call(*tools: str) -> bytes:
    """The pattern of a line that calls one of these tools."""
    return f'"name": ?"(?:{"|".join(tools)})"'.encode()


def is_tool_result(raw: bytes) -> bool:
    """Most bytes are in these. The mark comes before the result's text, and quotes inside any text are escaped."""
    mark = raw.find(b'"tool_result"', 0, RESULT_HEAD_BYTES)
    return mark >= 0 and raw.endswith((b'"type":', b'"type": '), 0, mark)


def time_of(line: Line) -> float | None:
    return seconds_of(as_text(line.get("timestamp")))


def seconds_of(stamp: str) -> float | None:
    try:
        moment = datetime.fromisoformat(stamp)
    except ValueError:
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return moment.timestamp() if 1970 < moment.year < 2200 else None  # records allow no other


def blocks_of(line: Line) -> list[Line]:
    """The blocks of its message. Plain text is one block."""
    content = as_dict(line.get("message")).get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in as_list(content) if isinstance(block, dict)]


def words_in(line: Line) -> str:
    """What its message says, without tools' calls and results."""
    return "\n".join(as_text(block.get("text")) for block in blocks_of(line) if block.get("type") == "text").strip()
