import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.base import CommandParser

from interverse_site.cli.command import JSON, SiteCommand
from signals.base import fastjson
from signals.base.refusal import Refusal
from signals.base.text import counted
from signals.base.timestamps import format_utc
from signals.live import interband
from signals.live.interband import MAX_SIGNAL_BYTES, NUMBER, RULES, Channel


class Command(SiteCommand):
    help = "Publish, read and prune interband signals, the small files that plugins leave for each other."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        publish = actions.add_parser("publish", help="write a signal")
        read = actions.add_parser("read", help="print a signal's payload, or list signals")
        prune = actions.add_parser("prune", help="delete expired signals and those beyond a channel's cap")
        for name in ("namespace", "channel", "key"):
            publish.add_argument(name)
            read.add_argument(name, nargs="?")
        publish.add_argument("text", nargs="?", metavar="payload", help="a JSON object (default: stdin)")
        publish.add_argument("--payload", help="the same, as an option")
        publish.add_argument("--type", default="", help="default: the channel's known type")
        publish.add_argument("--session", default="", help="default: the key, in a channel that is keyed by session")
        read.add_argument("--stale", action="store_true", help="include signals past their channel's retention")
        prune.add_argument("namespace", nargs="?")
        prune.add_argument("channel", nargs="?")
        for action in (publish, read, prune):
            JSON(action)

    def run(self) -> None:
        options = self.options
        if options.channel is None:
            channels = [each for each in interband.existing_channels() if options.namespace in (None, each.namespace)]
        else:
            with _refusing("Bad name"):
                channels = [Channel(options.namespace, options.channel)]
        if options.action == "publish":
            self.show(self._publish(channels[0], options.key), [])
        elif options.action == "prune":
            with _refusing("Cannot prune"):
                removed = {str(channel): interband.prune(channel, time.time()) for channel in channels}
            said = f"Removed {counted(sum(removed.values()), 'file')} from {counted(len(removed), 'channel')}."
            self.show({"removed": sum(removed.values()), "channels": removed}, [said])
        elif options.key is None:
            with _refusing("Cannot print the signals"):
                self._list(channels)
        else:
            with _refusing(f"No usable signal {options.key} in {channels[0]}"):
                signal = interband.load(channels[0], options.key, time.time(), stale=options.stale)
                self.stdout.write(fastjson.dumps(signal.envelope if options.json else signal.payload))

    def _publish(self, channel: Channel, key: str) -> dict[str, Any]:
        """Fills in `ts` and `session_id` where the channel's own type needs them and the payload has none."""
        if not (signal_type := self.options.type or channel.type):
            raise Refusal(f"{channel} is not a known channel, so the signal needs a type. Give it with --type.")
        now, rule = time.time(), RULES[signal_type] if signal_type == channel.type else {}
        session = self.options.session or (key if rule and channel.name not in ("dispatch", "coordination") else "")
        known = {"ts": int(now) if rule.get("ts") == NUMBER else format_utc(now), "session_id": session}
        with _refusing(f"Cannot publish to {channel}"):
            given = _payload(self.options.payload or self.options.text)
            payload = {field: value for field, value in known.items() if field in rule} | given
            return interband.publish(channel, key, payload, now, session_id=session, signal_type=signal_type)

    def _list(self, channels: list[Channel]) -> None:
        envelopes, rows = [], []
        for channel in channels:
            for signal in interband.read_all(channel, time.time(), stale=self.options.stale):
                envelopes.append(signal.envelope | {"channel": channel.name, "key": signal.key})
                age, payload = f"{signal.age:,.0f} s", fastjson.dumps(signal.payload)
                rows.append({"Channel": channel, "Key": signal.key, "Age": age, "Payload": payload})
        if self.options.json:
            self.stdout.write(fastjson.dumps(envelopes))
        else:
            self.print_page([rows or "No signals."])


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"{what}: {f'{error.strerror} ({error.filename})' if error.filename else error}.") from error
    except ValueError as error:
        raise Refusal(f"{what}: {error}.") from error
    except RecursionError as error:
        raise Refusal(f"{what}: the payload is nested too deeply.") from error


def _payload(given: str | None) -> dict[str, Any]:
    data = os.fsencode(given or "")
    if given in (None, "-"):
        data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_SIGNAL_BYTES + 1)
    if len(data) > MAX_SIGNAL_BYTES:
        raise ValueError(f"the payload is larger than the limit of {MAX_SIGNAL_BYTES:,} bytes")
    if not data.strip():
        raise ValueError("there is no payload; give a JSON object as an argument or on stdin")
    try:
        return fastjson.parse_object(data)
    except ValueError as error:
        raise ValueError(f"the payload must be a JSON object, but {error}") from error
