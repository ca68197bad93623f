"""What happens before a Django command runs, and how its failures are worded."""

import gc
import io
import os
import sys

from interverse_site.command_list import COMMANDS, overview
from signals.base.refusal import Refusal
from signals.base.text import printable

OURS = {name for commands in COMMANDS.values() for name in commands} - {"migrate"}
# These need no database, or open one themselves once they know that it is not the team's server that they need.
UNPREPARED = OURS - {"serve"} | {"check", "diffsettings", "makemigrations", "help", "version"}
READING_EVIDENCE = (OURS | {"shell", "dumpdata"}) - {
    *("judge", "signal", "companions", "uninstall", "token", "demo", "restore", "record_sample", "hook", "statusline")
}


def run_command(arguments: list[str], settings_module: str) -> None:
    gc.set_threshold(20_000)  # by default, collecting takes a fifth of the time that a batch of records does
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal may not be UTF-8, and in a log that holds both streams their lines must keep their order.
            stream.reconfigure(errors="replace", line_buffering=True)
    try:
        _run(arguments, settings_module)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(141)
    except (Refusal, OSError) as error:
        sys.exit(f"CommandError: {printable(str(error), 4000)}")


def _run(arguments: list[str], settings_module: str) -> None:
    try:
        from django.core.management import execute_from_command_line
    except ModuleNotFoundError:
        raise Refusal(f"{sys.executable} has no Django. Run `make setup`, then use .venv/bin/interverse.") from None
    from evidence.db.database import database_errors

    _load_settings(settings_module)
    if arguments == ["help", "--all"]:
        print(overview(), "\nEvery command, Django's own included:", sep="\n", flush=True)
        arguments = ["help", "--commands"]
    with database_errors():
        if arguments and not {"--help", "-h"} & set(arguments):
            _prepare(arguments[0])
        execute_from_command_line([sys.argv[0], *arguments])


def _load_settings(settings_module: str) -> None:
    """The variable may name the user's own Django project, whose git hooks will need it back."""
    from django.conf import ENVIRONMENT_VARIABLE, settings

    theirs = os.environ.pop(ENVIRONMENT_VARIABLE, None)
    os.environ[ENVIRONMENT_VARIABLE] = settings_module
    _ = settings.DATABASES
    del os.environ[ENVIRONMENT_VARIABLE]
    if theirs is not None:
        os.environ[ENVIRONMENT_VARIABLE] = theirs


def _prepare(command: str) -> None:
    import django
    from django.core.management import get_commands
    from django.db import connection

    from evidence.db.database import prepare_database
    from hooks.pipeline.worker import store_backlog

    django.setup()
    # On a server, `migrate` is how a person agrees to share a database with another application.
    is_by_hand = command in ("migrate", "showmigrations") and connection.vendor != "sqlite"
    if command in get_commands() and command not in UNPREPARED and not is_by_hand:
        prepare_database()
    if command in READING_EVIDENCE:
        store_backlog(lambda warning: print(f"Warning: {warning}", file=sys.stderr))
