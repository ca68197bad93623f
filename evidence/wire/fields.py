"""Checks for the fields of a record. Each takes what was sent and gives what may be stored."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from evidence.agents import MAX_NAME_LENGTH, agent_name
from evidence.session_ids import SESSION_ID_RULE, is_session_id
from evidence.wire.redaction import clean_text
from signals.base.fastjson import as_number
from signals.base.refusal import Refusal
from signals.base.text import printable

Record = dict[str, Any]
Check = Callable[[Any], Any]
Shape = Mapping[str, Check]

EARLIEST, LATEST = 0, 7_258_118_400  # 1970 to 2200
MAX_DEPTH = 8
MAX_ITEMS = 200
MAX_OPAQUE_TEXT = 2000
MAX_INDEXED_BYTES = 2000  # PostgreSQL refuses a row that is too long for its index


class BadRecord(Refusal):
    """A record that can never be stored, however often it is sent."""


def shaped(shape: Shape) -> Check:
    """An object with these fields. Any other field is dropped."""

    def check(value: Any) -> Record:
        if not isinstance(value, dict):
            raise BadRecord("must be an object")
        result = {}
        for name, check_field in shape.items():
            try:
                result[name] = check_field(value.get(name))
            except BadRecord as error:
                raise BadRecord(f"{name} {error}") from None
        return result

    return check


def optional(check: Check) -> Check:
    return lambda value: None if value is None else check(value)


def defaulted(check: Check, default: object) -> Check:
    return lambda value: default if value is None else check(value)


def list_of(check: Check, limit: int) -> Check:
    def check_list(value: Any) -> list[Any]:
        if not isinstance(value, list | tuple) or len(value) > limit:
            raise BadRecord(f"must be a list of at most {limit} items")
        return [check(item) for item in value]

    return check_list


def map_of(check: Check, limit: int, key_length: int) -> Check:
    """An object whose keys are names that we cannot know beforehand."""

    def check_map(value: Any) -> Record:
        if not isinstance(value, dict) or len(value) > limit:
            raise BadRecord(f"must be an object of at most {limit} entries")
        return {_as_label(str(key), key_length): check(item) for key, item in value.items()}

    return check_map


def text(limit: int, clean: Callable[[str, int], str] = clean_text) -> Check:
    """Free text, which may be absent."""

    def check(value: Any) -> str:
        if value is not None and not isinstance(value, str):
            raise BadRecord("must be text")
        return clean(value, limit) if value else ""

    return check


def label(limit: int) -> Check:
    """An id or a name, which may be absent. Redaction would change what it stands for."""
    return text(limit, _as_label)


def _as_label(value: str, limit: int) -> str:
    """A path's spaces are part of it, but spaces alone are no label."""
    kept = value if len(value) <= limit and value.isprintable() and value.strip() else printable(value, limit)
    return kept.encode()[:MAX_INDEXED_BYTES].decode(errors="ignore")


def one_of(*choices: str) -> Check:
    def check(value: Any) -> str:
        if value not in choices:
            raise BadRecord(f"must be one of {', '.join(choices)}")
        return str(value)

    return check


def whole(low: int, high: int) -> Check:
    def check(value: Any) -> int:
        if type(value) is not int or not low <= value <= high:
            raise BadRecord(f"must be a whole number from {low} to {high}")
        return value

    return check


def number(value: Any) -> float:
    if (result := as_number(value)) is None:
        raise BadRecord("must be a number")
    return result


def flag(value: Any) -> bool:
    return value is True


def moment(value: Any) -> float:
    if (seconds := as_number(value)) is None or not EARLIEST <= seconds < LATEST:
        raise BadRecord("must be a time in seconds since 1970")
    return seconds


def session_id(value: Any) -> str:
    if not is_session_id(value):
        raise BadRecord(f"must be {SESSION_ID_RULE}")
    return str(value)


def agent(value: Any) -> str:
    name = agent_name(printable(value, MAX_NAME_LENGTH)) if isinstance(value, str) else ""
    if not name or len(name.lower()) > MAX_NAME_LENGTH:
        raise BadRecord("must be an agent's name")
    return name


def opaque(value: Any, depth: int = 0) -> Any:
    """JSON whose meaning we don't know, with its text cleaned. What is too deep or too long is kept as text."""
    if isinstance(value, dict | list) and (depth >= MAX_DEPTH or len(value) > MAX_ITEMS):
        value = repr(value)
    if isinstance(value, dict):
        return {printable(key, 100): _opaque_member(key, item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [opaque(item, depth + 1) for item in value]
    if isinstance(value, str):
        return clean_text(value, MAX_OPAQUE_TEXT)
    return value if isinstance(value, bool) else as_number(value)


def _opaque_member(key: str, value: Any, depth: int) -> Any:
    is_secret = isinstance(value, str) and key.lower().endswith(("password", "passwd", "secret", "api_key", "token"))
    return "[REDACTED:password]" if is_secret else opaque(value, depth)


def as_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
