"""The entry point. Hooks and the status line are answered here, before Django is imported."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from hooks.handler import run_hook

        run_hook(arguments[1:])
    elif arguments[:1] == ["statusline"] and "--help" not in arguments:
        from hooks.statusline import run_statusline

        run_statusline(arguments[1:])
    else:
        from interverse_site.startup import run_command

        run_command(arguments)
