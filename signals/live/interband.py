"""Interband: signals that plugins leave for each other as small JSON files. On the fast path."""

import os

from signals.base import fastjson
from signals.base.fastjson import JsonObject, as_number, as_text
from signals.base.files import list_folder, read_bytes, remove, write_atomic
from signals.base.log import Attempt
from signals.base.timestamps import format_utc, parse_utc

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
VERSION = "1.0.0"
MAX_SIGNAL_BYTES = 256 * 1024
TEMPORARY_PREFIX = ".interband-tmp."
PRUNE_STAMP = ".interband-prune.stamp"
PRUNE_INTERVAL = 300
ORPHAN_SECONDS = 3600


def _underscored(text: str, kept: str) -> str:
    return "".join(c if c.isascii() and (c.isalnum() or c in kept) else "_" for c in text)


class Channel:
    """A folder of signals. Raises ValueError for a name that is not a single folder's."""

    def __init__(self, namespace: str, name: str) -> None:
        for part in (namespace, name):
            if part in ("", ".", "..") or "/" in part or not part.isprintable():
                raise ValueError(f"{part!r} cannot be a namespace or channel: each must be the name of one folder")
        self.namespace, self.name = namespace, name
        self.type, self._seconds, self._files = KNOWN.get((namespace, name), UNKNOWN)
        self._variable = _underscored(f"{namespace}_{name}", "").upper()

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


def check_envelope(envelope: JsonObject) -> None:
    """Raises ValueError, with every field that breaks its type's rule. Unknown types and extra fields pass."""
    if not as_text(envelope.get("version")).startswith("1."):
        raise ValueError("the protocol version must be a string that begins with 1.")
    for field in ("namespace", "type", "timestamp"):
        if not as_text(envelope.get(field)):
            raise ValueError(f"the envelope has no {field}")
    if not isinstance(envelope.get("session_id"), str):
        raise ValueError("the envelope has no session_id")
    if not isinstance(payload := envelope.get("payload"), dict):
        raise ValueError("the payload must be a JSON object")
    rule = RULES[envelope["type"]] if (envelope["namespace"], envelope["type"]) in RULED_TYPES else {}
    faults = [
        f"{field} must be {kind if isinstance(kind, str) else 'one of ' + ', '.join(kind)}"
        for field, kind in rule.items()
        if not _fits(payload.get(field), kind)
    ]
    if faults:
        raise ValueError(f"the payload is not a valid {envelope['type']}: {'; '.join(faults)}")


def _fits(value: object, kind: str | tuple[str, ...]) -> bool:
    if isinstance(kind, tuple):
        return value in kind
    if kind == OPTIONAL_TEXT:
        return value is None or isinstance(value, str)
    if kind == TEXT:
        return isinstance(value, str) and value != ""
    number = as_number(value)
    return number is not None and (kind == NUMBER or number >= 0) and (kind != PERCENT or number <= 100)


class Signal:
    """A valid envelope. Its age is that of the file or of its timestamp, whichever is greater."""

    def __init__(self, key: str, envelope: JsonObject, age: float) -> None:
        self.key, self.envelope, self.age = key, envelope, age
        self.session_id: str = envelope["session_id"]
        self.payload: JsonObject = envelope["payload"]


def publish(
    channel: Channel, key: str, payload: JsonObject, now: float, *, session_id: str = "", signal_type: str = ""
) -> JsonObject:
    """Write a signal, prune its channel if that is due, and return the envelope. Raises ValueError or OSError."""
    envelope = {
        "version": os.environ.get("INTERBAND_PROTOCOL_VERSION") or VERSION,
        "namespace": channel.namespace,
        "type": signal_type or channel.type,
        "session_id": session_id,
        "timestamp": format_utc(now),
        "payload": payload,
    }
    check_envelope(envelope)
    data = fastjson.dumps(envelope).encode() + b"\n"
    if len(data) > MAX_SIGNAL_BYTES:
        raise ValueError(f"the signal is larger than the limit of {MAX_SIGNAL_BYTES:,} bytes")
    write_atomic(channel.path(key), data, prefix=TEMPORARY_PREFIX)
    stamp = os.path.join(channel.folder, PRUNE_STAMP)
    interval = setting(PRUNE_INTERVAL, "INTERBAND_PRUNE_INTERVAL_SECS")
    if not os.path.exists(stamp) or abs(now - os.path.getmtime(stamp)) >= interval:
        prune(channel, now)
    return envelope


def announce(channel: Channel, session_id: str, payload: JsonObject, now: float) -> None:
    """Publish a session's signal from a hook, where a failure must not cost the model its warning."""
    with Attempt(f"publishing {channel}"):
        publish(channel, session_id, payload | {"ts": int(now)}, now, session_id=session_id)


def load(channel: Channel, key: str, now: float, *, stale: bool = False) -> Signal:
    """Raises OSError, or ValueError with the reason why readers ignore the file."""
    path = channel.path(key)
    envelope = fastjson.parse_object(read_bytes(path, MAX_SIGNAL_BYTES))
    check_envelope(envelope)
    if envelope["namespace"] != channel.namespace:
        raise ValueError(f"it belongs to the namespace {envelope['namespace']}")
    stamped = parse_utc(envelope["timestamp"])
    age = max(0.0, now - os.stat(path).st_mtime, 0.0 if stamped is None else now - stamped)
    if not stale and age > channel.retention:
        raise ValueError(f"it is stale: {age:,.0f} seconds old, in a channel that keeps {channel.retention:,}")
    return Signal(key, envelope, age)


def read(channel: Channel, key: str, now: float, *, stale: bool = False, any_type: bool = False) -> Signal | None:
    """A fresh, valid signal of the channel's own type, so that its payload can be trusted to have that shape."""
    try:
        signal = load(channel, key, now, stale=stale)
    except (OSError, ValueError):
        return None
    return signal if any_type or channel.type in ("", signal.envelope["type"]) else None


def keys(channel: Channel) -> list[str]:
    return [name.removesuffix(".json") for name in list_folder(channel.folder) if name.endswith(".json")]


def read_all(channel: Channel, now: float, *, stale: bool = False) -> list[Signal]:
    """Of any type, newest first."""
    found = (read(channel, key, now, stale=stale, any_type=True) for key in keys(channel))
    return sorted(filter(None, found), key=lambda signal: signal.age)


def existing_channels() -> list[Channel]:
    root = interband_root()
    return [
        Channel(namespace, name)
        for namespace in list_folder(root)
        for name in list_folder(os.path.join(root, namespace))
        if (namespace + name).isprintable() and os.path.isdir(os.path.join(root, namespace, name))
    ]


def prune(channel: Channel, now: float) -> int:
    """Delete expired signals, those beyond the cap and what killed writers left. Returns how many files went."""
    if not os.path.isdir(channel.folder):
        return 0
    stamp = os.path.join(channel.folder, PRUNE_STAMP)
    write_atomic(stamp, b"", prefix=TEMPORARY_PREFIX)
    os.utime(stamp, (now, now))
    ages = {}
    for entry in os.scandir(channel.folder):
        try:
            if entry.is_file(follow_symlinks=False):
                ages[entry.name] = now - entry.stat().st_mtime
        except FileNotFoundError:  # another writer pruned or renamed it
            pass
    signals = sorted((name for name in ages if name.endswith(".json")), key=ages.__getitem__)
    fresh = sum(ages[name] <= channel.retention for name in signals)
    orphans = [name for name in ages if name.startswith(TEMPORARY_PREFIX) and ages[name] > ORPHAN_SECONDS]
    doomed = signals[min(fresh, channel.max_files or fresh) :] + orphans
    for name in doomed:
        remove(os.path.join(channel.folder, name))
    return len(doomed)
