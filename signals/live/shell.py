"""Interband for `signal`: arguments as a shell gives them, and refusals that name the cause."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from signals.base import fastjson
from signals.base.refusal import Refusal
from signals.base.timestamps import format_utc
from signals.live import interband
from signals.live.channels import NUMBER, RULES, Channel


class UnknownChannel(Refusal):
    pass


def publish_signal(channel: Channel, key: str, data: bytes, signal_type: str, session_id: str) -> dict[str, Any]:
    """Fills in `ts` and `session_id` where the channel's own type needs them and the payload has none."""
    if not (signal_type or channel.type):
        raise UnknownChannel(f"{channel} is not a known channel, so the signal needs a type.")
    now = time.time()
    rule = RULES.get(channel.type, {}) if signal_type in ("", channel.type) else {}
    session_id = session_id or (key if rule and channel.name not in ("dispatch", "coordination") else "")
    known = {"ts": int(now) if rule.get("ts") == NUMBER else format_utc(now), "session_id": session_id}
    with refusing(f"Cannot publish to {channel}"):
        payload = {field: value for field, value in known.items() if field in rule} | _parse_payload(data)
        return interband.publish(channel, key, payload, now, session_id=session_id, signal_type=signal_type)


def read_signal(channel: Channel, key: str, *, stale: bool) -> interband.Signal:
    with refusing(f"No usable signal {key} in {channel}"):
        return interband.load(channel, key, time.time(), stale=stale)


def named_channel(namespace: str, name: str) -> Channel:
    with refusing("Bad name"):
        return Channel(namespace, name)


def matching_channels(namespace: str | None, name: str | None) -> list[Channel]:
    if namespace is not None and name is not None:
        return [named_channel(namespace, name)]
    return [channel for channel in interband.existing_channels() if namespace in (None, channel.namespace)]


def prune_channels(channels: list[Channel]) -> dict[str, int]:
    with refusing("Cannot prune"):
        return {str(channel): interband.prune(channel, time.time()) for channel in channels}


@contextmanager
def refusing(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"{what}: {f'{error.strerror} ({error.filename})' if error.filename else error}.") from error
    except ValueError as error:
        raise Refusal(f"{what}: {error}.") from error
    except RecursionError as error:
        raise Refusal(f"{what}: the payload is nested too deeply.") from error


def _parse_payload(data: bytes) -> dict[str, Any]:
    if len(data) > interband.MAX_SIGNAL_BYTES:
        raise ValueError(f"the payload is larger than the limit of {interband.MAX_SIGNAL_BYTES:,} bytes")
    if not data.strip():
        raise ValueError("there is no payload; give a JSON object as an argument or on stdin")
    try:
        payload = fastjson.loads(data)
    except ValueError as error:
        raise ValueError(f"the payload is not JSON ({error})") from error
    if not isinstance(payload, dict):
        raise ValueError("the payload must be a JSON object")
    return payload
