import os
import sys
import time
from typing import Any

from django.core.management.base import CommandParser

from signals.base import fastjson
from signals.base.command import InterverseCommand, add_json_option
from signals.base.refusal import Refusal
from signals.base.text import counted
from signals.live import interband, shell


class Command(InterverseCommand):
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
            add_json_option(action)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "publish":
            self.publish(options)
        elif options["action"] == "prune":
            self.prune(options)
        elif options["key"] is None:
            self.list_signals(options)
        else:
            self.read(options)

    def publish(self, options: dict[str, Any]) -> None:
        channel = shell.named_channel(options["namespace"], options["channel"])
        data = _payload_bytes(options["payload"] or options["text"])
        try:
            envelope = shell.publish_signal(channel, options["key"], data, options["type"], options["session"])
        except shell.UnknownChannel as refusal:
            raise Refusal(f"{refusal} Give it with --type.") from None
        if options["json"]:
            self.print_json(envelope)

    def read(self, options: dict[str, Any]) -> None:
        channel = shell.named_channel(options["namespace"], options["channel"])
        signal = shell.read_signal(channel, options["key"], stale=options["stale"])
        with shell.refusing("Cannot print the signal"):
            self.stdout.write(fastjson.dumps(signal.envelope if options["json"] else signal.payload))

    def list_signals(self, options: dict[str, Any]) -> None:
        found = [
            (channel, signal)
            for channel in shell.matching_channels(options["namespace"], options["channel"])
            for signal in interband.read_all(channel, time.time(), stale=options["stale"], any_type=True)
        ]
        with shell.refusing("Cannot print the signals"):
            if options["json"]:
                rows = [signal.envelope | {"channel": channel.name, "key": signal.key} for channel, signal in found]
                self.stdout.write(fastjson.dumps(rows))
            elif found:
                cells = [(channel, s.key, f"{s.age:,.0f} s", fastjson.dumps(s.payload)) for channel, s in found]
                self.print_table(("Channel", "Key", "Age", "Payload"), cells)
            else:
                self.say("No signals.")

    def prune(self, options: dict[str, Any]) -> None:
        removed = shell.prune_channels(shell.matching_channels(options["namespace"], options["channel"]))
        if options["json"]:
            self.print_json({"removed": sum(removed.values()), "channels": removed})
        else:
            self.say(f"Removed {counted(sum(removed.values()), 'file')} from {counted(len(removed), 'channel')}.")


def _payload_bytes(given: str | None) -> bytes:
    if given not in (None, "-"):
        return os.fsencode(given or "")
    return b"" if sys.stdin.isatty() else sys.stdin.buffer.read(interband.MAX_SIGNAL_BYTES + 1)
