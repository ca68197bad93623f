"""JSON for the fast path.

`import json` pulls in `re` and `enum`, which cost more than all else that a hook does. This module calls the
C scanner behind `json` directly, and turns to `json` only to word an error.
"""

from _json import encode_basestring_ascii, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
else:
    Any = object  # `typing` is as slow to import

JsonObject = dict[str, Any]


class _Options:
    strict = True
    object_hook = None
    object_pairs_hook = None
    parse_float = float
    parse_int = int

    @staticmethod
    def parse_constant(_name: str) -> None:
        """NaN and Infinity are not JSON, and read as null."""


_scan = make_scanner(_Options())  # type: ignore[arg-type]


def decode(data: bytes) -> str:
    """Text as editors save it: UTF-8 with or without a byte order mark, or UTF-16 with one."""
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return data.decode("utf-16", "replace")
    return data.decode("utf-8", "replace").removeprefix("\ufeff")


def loads(data: bytes | str) -> Any:
    """Raises ValueError, and nothing else, for text that is not JSON."""
    text = (decode(data) if isinstance(data, bytes) else data).strip(" \t\r\n")
    try:
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except (StopIteration, ValueError, SystemError):  # SystemError: the scanner found `json` not imported
        pass
    import json

    return json.loads(text)


def parse_object(data: bytes) -> JsonObject:
    """Raises ValueError, with a reason that can follow a colon."""
    try:
        value = loads(data)
    except ValueError as error:
        raise ValueError(f"it is not JSON ({error})") from None
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


def dumps(value: object) -> str:
    """One compact line of ASCII."""
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{encode_basestring_ascii(key)}:{dumps(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(dumps, value)) + "]"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (int, float)):
        return repr(value) if abs(value) < float("inf") else "null"
    if value is None:
        return "null"
    raise TypeError(f"{type(value).__name__} is not a JSON value")


def as_dict(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def strings_in(value: object, without_keys: tuple[str, ...] = ()) -> list[str]:
    strings, waiting = [], [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            strings.append(value)
        elif isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            waiting += [item for key, item in value.items() if key not in without_keys]
    return strings


def as_number(value: object) -> float | None:
    """A number of sane size, or None. JSON's `true` is not a number."""
    if isinstance(value, (int, float)) and not isinstance(value, bool) and -1e18 < value < 1e18:
        return value
    return None
