"""The entry point. Hooks and the status line are answered here, before Django is imported."""

import os
import sys

from interverse_site import SETTINGS_MODULE

# How long `record_sample` waits to see whether an open stdin brings a hook's payload.
PAYLOAD_SECONDS = 0.5


def main() -> None:
    command, options = sys.argv[1:2], sys.argv[2:]
    is_help = "--help" in options or "-h" in options
    if command == ["hook"] and not is_help:
        from hooks.fast.handler import run_hook

        run_hook(options)
        _leave()
    elif command == ["statusline"] and not is_help:
        from hooks.line import run_statusline

        run_statusline(options)
        _leave()
    elif command == ["record_sample"] and options[:1] == ["--detached"]:
        from hooks.pipeline.worker import run_detached

        os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS_MODULE
        run_detached(patient="--now" not in options)
    elif command == ["record_sample"] and not options and (payload := _waiting_payload()).strip():
        from hooks.fast.handler import run_hook

        run_hook([], payload)
        _leave()
    elif command + options in (["--version"], ["version"]):
        from signals.base.home import VERSION

        print(VERSION)
    elif command + options in ([], ["help"], ["--help"], ["-h"]):
        from interverse_site.startup import overview

        print(overview())
    else:
        from interverse_site.startup import run_command

        if command == ["demo"]:
            from interverse_site.demo.launch import clear_environment

            clear_environment()
        run_command(command + options, SETTINGS_MODULE)


def _leave() -> None:
    """The fast path buffers no output, and Python's own shutdown would be a sixth of its time."""
    os._exit(0)


def _waiting_payload() -> bytes:
    from select import select

    from hooks.fast.handler import read_input

    try:
        return read_input() if not os.isatty(0) and select([0], [], [], PAYLOAD_SECONDS)[0] else b""
    except OSError:
        return b""
