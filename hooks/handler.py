"""`manage.py hook`: answers one event from the client. On the fast path."""

import sys


def run_hook(arguments: list[str]) -> None:
    sys.stdin.buffer.read()
