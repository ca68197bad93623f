"""Makes sense of the bash plugin's values, which nothing checked when they were written."""

import json
from datetime import UTC, datetime
from typing import Any

from evidence.session_ids import is_session_id
from evidence.wire import fields as f
from evidence.wire.fields import BadRecord, Record
from evidence.wire.records import digest
from signals.base.fastjson import as_number
from signals.base.text import printable

UNKNOWN = "unknown"
REPAIRED, KEPT_AS_TEXT = "context(s) repaired", "context(s) kept as text"
MAX_CONTEXT_LENGTH = 100_000
BLANKED = "[REDACTED]"

_DECODER = json.JSONDecoder(strict=False)


def text(value: Any) -> str:
    return "" if value is None else str(value)


def number(value: Any) -> float | None:
    try:
        return as_number(float(value))
    except (TypeError, ValueError):
        return None


def moment(value: Any) -> float | None:
    """ISO 8601, in UTC unless it has an offset; or seconds or milliseconds since 1970."""
    seconds = number(value)
    if seconds is None:
        try:
            parsed = datetime.fromisoformat(text(value).strip().upper().removesuffix(" UTC"))
            seconds = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
        except ValueError:
            return None
    elif seconds >= f.LATEST:
        seconds /= 1000
    return seconds if f.EARLIEST < seconds < f.LATEST else None


def session_name(value: Any) -> str:
    """An id that we cannot store gets a stand-in, so that its rows still form one session."""
    name = text(value).strip()
    return name if is_session_id(name) else f"interspect-{digest(name)}" if name else UNKNOWN


def agent(*candidates: Any) -> str:
    """The first that is a name. The plugin blanked those that it found suspect."""
    for candidate in candidates:
        try:
            if candidate != BLANKED:
                return f.agent(text(candidate))
        except BadRecord:
            continue
    return UNKNOWN


def event(value: Any) -> str:
    return printable(text(value), 100) or UNKNOWN


def context(value: Any) -> tuple[Record, str]:
    """The object, and what had to be done to get one. Early versions wrote a `}` too many, and all cut long ones."""
    written = text(value).strip()
    if not written:
        return {}, ""
    try:
        parsed, end = _DECODER.raw_decode(written[:MAX_CONTEXT_LENGTH])
        # One member is left free for the row's original values.
        if isinstance(parsed, dict) and len(parsed) < f.MAX_ITEMS and not written[end:].strip("} \t\r\n"):
            return f.opaque(parsed), REPAIRED if written[end:] else ""
    except (ValueError, RecursionError):
        pass
    return {"text": f.opaque(written)}, KEPT_AS_TEXT
