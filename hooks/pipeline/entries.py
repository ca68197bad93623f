"""What a hook leaves in the spool, and the check that it passes before the worker trusts it."""

from __future__ import annotations

from typing import Any, TypedDict, cast

from hooks.fast.spooling import FORMAT
from signals.base import fastjson
from signals.base.files import read_bytes

MAX_ENTRY_BYTES = 16 * 1024 * 1024


class BadEntry(ValueError):
    """A spool entry that no version of the worker could use."""


class RunFields(TypedDict, total=False):
    """What an event says of a run. Prompts are not among them."""

    tool_use_id: str
    run_id: str
    agent_type: str  # at a session's own events, what `--agent` named
    description: str
    nickname: str  # a teammate's
    skill: str
    model: str
    seconds: float
    finished: bool
    is_cut_short: bool
    is_resumed: bool
    output_folder: str
    report: str
    run_transcript: str
    # Worked out by the hook from the prompt, where the client keeps no transcript to read it from.
    job: str | None
    reviewer: str
    workflow: str


class Entry(RunFields):
    """One that has passed `check_entry` has every field, those of `RunFields` too."""

    format: int
    event: str
    at: float
    session: str
    source: str
    transcript: str
    root: str
    folder: str  # the event's own, which may be in another worktree than `root`
    project: str
    routing_path: str
    review_folders: list[str]
    excluded: list[str] | None
    adjusted: list[str] | None
    names_database: bool
    databases: dict[str, str] | None
    env: dict[str, str]


_NUMBER = (int, float)
_NOTHING = type(None)
_REQUIRED: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("event", "session", "transcript", "root", "project", "routing_path"), (str,)),
    "at": _NUMBER,
    "review_folders": (list,),
    "excluded": (list, _NOTHING),
    "names_database": (bool,),
    "env": (dict,),
}
_TEXTS = ("tool_use_id", "run_id", "agent_type", "description", "nickname", "skill", "model", "output_folder")
# Those that only some events have, or that the first release did not write; each with its default.
_OPTIONAL: dict[str, tuple[tuple[type, ...], object]] = {
    **dict.fromkeys((*_TEXTS, "report", "run_transcript", "reviewer", "workflow", "folder"), ((str,), "")),
    **dict.fromkeys(("finished", "is_cut_short", "is_resumed"), ((bool,), False)),
    "source": ((str,), "local"),
    "seconds": (_NUMBER, 0),
    "job": ((str, _NOTHING), None),
    "adjusted": ((list, _NOTHING), None),
    "databases": ((dict, _NOTHING), None),
}


def read_entry(path: str) -> Entry:
    """Raises BadEntry for the entry's own faults, and OSError for the machine's."""
    try:
        return check_entry(fastjson.loads(read_bytes(path, MAX_ENTRY_BYTES)))
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None):
            raise
        raise BadEntry(str(error)) from None


def check_entry(given: object) -> Entry:
    if not isinstance(given, dict) or given.get("format") != FORMAT:
        raise BadEntry("it is not a spool entry of a format that this version knows")
    entry: dict[str, Any] = {"format": FORMAT}
    for name, types in _REQUIRED.items():
        if name not in given:
            raise BadEntry(f"it has no {name}")
        entry[name] = _checked(name, given[name], types)
    for name, (types, default) in _OPTIONAL.items():
        entry[name] = _checked(name, given.get(name, default), types)
    return cast(Entry, entry)


def _checked(name: str, value: object, types: tuple[type, ...]) -> object:
    members: list[object] = []
    if isinstance(value, dict):
        members = list(value.values())
    elif isinstance(value, list):
        members = value
    if not isinstance(value, types) or not all(isinstance(member, str) for member in members):
        raise BadEntry(f"its {name} is of the wrong type")
    may_be_a_path = name not in (*_TEXTS, "report")
    if may_be_a_path and any(isinstance(text, str) and "\0" in text for text in [value, *members]):
        raise BadEntry(f"its {name} holds a null character")
    return value
