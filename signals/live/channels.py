"""The known interband channels: their types, payload rules and retention. On the fast path."""

from __future__ import annotations

import os

from signals.base.fastjson import as_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LEVELS = ("green", "yellow", "orange", "red")
PHASES = (
    "brainstorm",
    "brainstorm-reviewed",
    "strategized",
    "planned",
    "plan-reviewed",
    "executing",
    "shipping",
    "done",
)

# Each kind of field is named by the words that an error uses for it.
TEXT = "a non-empty string"
OPTIONAL_TEXT = "a string, if it is given"
NUMBER = "a number"
COUNT = "a number of 0 or more"
PERCENT = "a number from 0 to 100"

RULES: dict[str, dict[str, str | tuple[str, ...]]] = {
    "bead_phase": {"id": TEXT, "phase": PHASES, "reason": OPTIONAL_TEXT, "ts": NUMBER},
    "dispatch": {
        "name": TEXT,
        "workdir": TEXT,
        "activity": TEXT,
        "started": COUNT,
        "turns": COUNT,
        "commands": COUNT,
        "messages": COUNT,
    },
    "coordination_signal": {"layer": TEXT, "icon": TEXT, "text": TEXT, "priority": COUNT, "ts": TEXT},
    "context_pressure": {"level": LEVELS, "pressure": COUNT, "est_tokens": COUNT, "ts": NUMBER},
    "checkpoint_needed": {"trigger": TEXT, "ts": NUMBER},
    "budget_alert": {"pct_consumed": PERCENT, "total_tokens": COUNT, "session_id": TEXT, "ts": NUMBER},
}

# (namespace, channel) -> type, seconds kept, files kept.
KNOWN = {
    ("interphase", "bead"): ("bead_phase", 86400, 256),
    ("clavain", "dispatch"): ("dispatch", 21600, 128),
    ("interlock", "coordination"): ("coordination_signal", 43200, 256),
    ("intercheck", "pressure"): ("context_pressure", 3600, 64),
    ("intercheck", "checkpoint"): ("checkpoint_needed", 3600, 32),
    ("interstat", "budget"): ("budget_alert", 21600, 64),
    ("interpulse", "pressure"): ("context_pressure", 86400, 256),
    ("interpulse", "checkpoint"): ("checkpoint_needed", 86400, 256),
}
UNKNOWN = ("", 86400, 256)
RULED_TYPES = {(namespace, known[0]) for (namespace, _), known in KNOWN.items()}


class Channel:
    """A folder of signals. Raises ValueError for a name that is not a single folder's."""

    def __init__(self, namespace: str, name: str) -> None:
        for part in (namespace, name):
            if part in ("", ".", "..") or "/" in part or not part.isprintable():
                raise ValueError(f"{part!r} cannot be a namespace or channel: each must be the name of one folder")
        self.namespace, self.name = namespace, name
        self.type, self._seconds, self._files = KNOWN.get((namespace, name), UNKNOWN)

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def folder(self) -> str:
        return os.path.join(interband_root(), self.namespace, self.name)

    def path(self, key: str) -> str:
        if not key:
            raise ValueError("the key is empty")
        return os.path.join(self.folder, _underscored(key, "._-") + ".json")

    @property
    def retention(self) -> int:
        return setting(self._seconds, f"INTERBAND_RETENTION_{self._variable}_SECS", "INTERBAND_RETENTION_SECS")

    @property
    def max_files(self) -> int:
        """0 is no cap."""
        return setting(self._files, f"INTERBAND_MAX_FILES_{self._variable}", "INTERBAND_MAX_FILES")

    @property
    def _variable(self) -> str:
        return _underscored(f"{self.namespace}_{self.name}", "").upper()


BEAD = Channel("interphase", "bead")
DISPATCH = Channel("clavain", "dispatch")
COORDINATION = Channel("interlock", "coordination")
PRESSURE = Channel("intercheck", "pressure")
PULSE_PRESSURE = Channel("interpulse", "pressure")
CHECKPOINT = Channel("intercheck", "checkpoint")
BUDGET = Channel("interstat", "budget")


def interband_root() -> str:
    return os.path.expanduser(os.environ.get("INTERBAND_ROOT") or "~/.interband")


def setting(default: int, *variables: str) -> int:
    """The first of the environment variables that is set; the default if it is not all digits."""
    text = next(filter(None, map(os.environ.get, variables)), "").strip()
    return int(text) if text.isascii() and text.isdigit() and len(text) < 18 else default


def check_payload(namespace: str, signal_type: str, payload: dict[str, Any]) -> None:
    """Raises ValueError with every field that breaks the type's rule. Unknown types and extra fields pass."""
    rule = RULES[signal_type] if (namespace, signal_type) in RULED_TYPES else {}
    faults = [
        f"{field} must be {kind if isinstance(kind, str) else 'one of ' + ', '.join(kind)}"
        for field, kind in rule.items()
        if not _fits(payload.get(field), kind)
    ]
    if faults:
        raise ValueError(f"the payload is not a valid {signal_type}: {'; '.join(faults)}")


def _fits(value: object, kind: str | tuple[str, ...]) -> bool:
    if isinstance(kind, tuple):
        return value in kind
    if kind == OPTIONAL_TEXT:
        return value is None or isinstance(value, str)
    if kind == TEXT:
        return isinstance(value, str) and value != ""
    number = as_number(value)
    return number is not None and (kind == NUMBER or number >= 0) and (kind != PERCENT or number <= 100)


def _underscored(text: str, kept: str) -> str:
    return "".join(c if c.isascii() and (c.isalnum() or c in kept) else "_" for c in text)
