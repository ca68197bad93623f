"""Our commands by purpose, what happens before one runs, and how its failures are worded."""

import gc
import io
import os
import sys

from signals.base.refusal import Refusal
from signals.base.text import printable

COMMANDS = {
    "Get started": {
        "install": "wire Claude Code, import past sessions and give a first report",
        "demo": "show the console on simulated data",
        "serve": "run the console on your own data",
        "uninstall": "take the wiring out again",
    },
    "See how reviewers do": {
        "report": "one page: what reviews cost and got fixed, and what to change",
        "quality": "each reviewer's score, cost and advice",
        "runs": "list runs, with their job, model and cost",
        "findings": "list findings, and what became of them",
        "status": "canaries, proposals and the next step",
    },
    "Act on it": {
        "override": "exclude a reviewer, change its model, guide it, or revert",
        "correct": "mark a finding as wrong, useful, fixed or not fixed",
    },
    "Bring data in": {
        "import_transcripts": "read Claude Code's past sessions, or a CI job's",
        "read": "have a model read the reviews, for their findings and fates",
        "import_pull_requests": "read what bots said on pull requests",
        "import_interspect": "read the bash plugin's database",
        "record_verdicts": "read a folder of review reports",
    },
    "Keep it running": {
        "doctor": "check the setup, and say how to mend it",
        "evaluate_canaries": "for cron: evaluate canaries and send notifications",
        "token": "create, list and revoke a team's tokens",
        "backup": "copy the database to a file",
        "restore": "bring a backup back",
        "prune": "delete old sessions",
        "forget": "delete a project and keep it out, or let it in again",
        "rebuild": "work out every derived figure again",
        "migrate": "upgrade the database now, as the next command would",
    },
    "For hooks, plugins and scripts": {
        "hook": "answer one event from Claude Code",
        "statusline": "print the status line",
        "record_sample": "store the events that hooks have left",
        "signal": "publish and read interband signals",
        "companions": "list and check companion plugins",
        "judge": "run the judge over cases on standard input",
    },
}
OURS = {name for commands in COMMANDS.values() for name in commands} - {"migrate"}
# These need no database, or open one themselves once they know that it is not the team's server that they need.
UNPREPARED = OURS - {"serve"} | {"check", "diffsettings", "makemigrations", "help", "version"}
READING_EVIDENCE = (OURS | {"shell", "dumpdata"}) - {
    *("judge", "signal", "companions", "uninstall", "token", "demo", "restore", "record_sample", "hook", "statusline")
}


def run_command(arguments: list[str], settings_module: str) -> None:
    gc.disable()  # until Django is loaded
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
    finally:
        gc.freeze()  # or Python's shutdown would collect all that was loaded, for a quarter of a second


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
    gc.freeze()  # what has been loaded stays, so no collection need look at it again
    gc.set_threshold(20_000)  # by default, collecting takes a fifth of the time that a batch of records does
    gc.enable()
    # On a server, `migrate` is how a person agrees to share a database with another application.
    is_by_hand = command in ("migrate", "showmigrations") and connection.vendor != "sqlite"
    if command in get_commands() and command not in UNPREPARED and not is_by_hand:
        prepare_database()
    if command in READING_EVIDENCE:
        store_backlog(lambda warning: print(f"Warning: {warning}", file=sys.stderr))


def overview() -> str:
    """It loads no command, so it is quick."""
    lines = ["Interverse keeps AI code review honest.", "", "usage: interverse COMMAND [OPTIONS]"]
    for purpose, commands in COMMANDS.items():
        lines += ["", f"{purpose}:"]
        lines += [f"  {name:22}{summary}" for name, summary in commands.items()]
    lines += ["", "`interverse COMMAND --help` gives a command's options. `interverse help --all` adds Django's own."]
    return "\n".join(lines)
