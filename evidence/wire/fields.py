"""The types of a record's fields, and the check that a record passes where it enters."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from evidence.agents import MAX_NAME_LENGTH, agent_name
from evidence.session_ids import SESSION_ID_RULE, is_session_id
from evidence.wire.redaction import clean_text
from signals.base.fastjson import as_number
from signals.base.refusal import Refusal
from signals.base.text import printable

Record = dict[str, Any]

EARLIEST, LATEST = 0, 7_258_118_400  # 1970 to 2200
MAX_DEPTH = 8
MAX_ITEMS = 200
MAX_OPAQUE_TEXT = 2000
MAX_INDEXED_BYTES = 2000  # PostgreSQL refuses a row that is too long for its index


class BadRecord(Refusal, ValueError):
    """A record that can never be stored, however often it is sent."""


class Checked(BaseModel):
    """A field that is null counts as left out, and one that we do not know is dropped."""

    model_config = ConfigDict(defer_build=True)  # a command meets few of the kinds

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


Model = TypeVar("Model", bound=BaseModel)
_COMPLAINTS = {
    "missing": "must be given",
    "value_error": "{error}",
    "literal_error": "must be one of {expected}",
    "model_type": "must be an object",
    "dict_type": "must be an object",
    "string_type": "must be text",
    "too_long": "must be at most {max_length} items long",
}


def checked(model: type[Model], raw: object) -> Model:
    """Raises BadRecord, naming the first bad field. The message never repeats what was sent."""
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        first = error.errors()[0]
        complaint = first["msg"].replace("Input should", "must")
        if first["type"] in _COMPLAINTS:
            complaint = _COMPLAINTS[first["type"]].format_map(first.get("ctx", {}))
        path = [printable(part, 40) for part in first["loc"] if isinstance(part, str)]
        raise BadRecord(" ".join([*path, complaint])) from None


def free_text(limit: int, clean: Callable[[str, int], str] = clean_text) -> BeforeValidator:
    """One line without secrets, cut to that length."""
    return BeforeValidator(lambda value: clean(value, limit) if value and isinstance(value, str) else value)


def short_label(limit: int) -> BeforeValidator:
    """An id or a name. Redaction would change what it stands for."""
    return free_text(limit, _as_label)


def between(low: float, high: float) -> Any:
    return Field(strict=True, ge=low, le=high)


def _as_label(value: str, limit: int) -> str:
    """A path's spaces are part of it, but spaces alone are no label."""
    kept = value if len(value) <= limit and value.isprintable() and value.strip() else printable(value, limit)
    return kept.encode()[:MAX_INDEXED_BYTES].decode(errors="ignore")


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


Moment = Annotated[float, BeforeValidator(moment)]
SessionId = Annotated[str, BeforeValidator(session_id)]
Agent = Annotated[str, BeforeValidator(agent)]
Flag = Annotated[bool, BeforeValidator(lambda value: value is True)]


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
