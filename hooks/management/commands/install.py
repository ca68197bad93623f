import os
import sys
from argparse import BooleanOptionalAction
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.core.management.base import CommandParser

from hooks.cli.joining import join_team, leave_team
from hooks.cli.project_command import ProjectCommand
from hooks.cli.quality_text import print_quality
from hooks.importing.transcripts import find_sessions
from hooks.pipeline.worker import store_backlog
from hooks.wiring.installer import existing_folder, install
from signals.base.checkout import find_checkout
from signals.base.home import client_config_path, command_line
from signals.base.refusal import Refusal
from signals.base.text import counted


class Command(ProjectCommand):
    help = "Wire the hooks, the status line and the slash commands into Claude Code's settings."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--project", type=Path, metavar="DIR", help="only this project, in its local settings")
        parser.add_argument(
            "--import", action=BooleanOptionalAction, help="bring in past sessions (default: ask, in a terminal)"
        )
        team = parser.add_mutually_exclusive_group()
        team.add_argument(
            "--server",
            nargs="?",
            const="",
            metavar="URL",
            help="report to the team's server (default: INTERVERSE_SERVER), with the token in INTERVERSE_TOKEN",
        )
        team.add_argument("--no-server", action="store_true", help="stop reporting to it")

    def handle(self, *args: Any, project: Path | None, server: str | None, **options: Any) -> None:
        project = existing_folder(project)
        key = find_checkout(str(project)).project_key if project else None
        if server is not None:
            self.say_all(join_team(server, key))
        elif options["no_server"]:
            self.say_all(leave_team(key))
        self.say_all(install(project))
        self.say()
        if server is not None or options["no_server"]:
            store_backlog(self.warn)
        try:
            self._import_history(["--project", str(project)] if project else [], options["import"])
            backend = self.place_to_report_on(str(project) if project else None, everything=not project).backend
            print_quality(self, backend.call("quality"))
        except Refusal as error:
            self.warn(f"The hooks are wired, but there is no report yet: {error}")

    def _import_history(self, scope: list[str], wanted: bool | None) -> None:
        folder = client_config_path("projects")
        files = find_sessions(folder) if wanted is not False and os.path.isdir(folder) else []
        if not files:
            return
        offer = f"Claude Code has kept {counted(len(files), 'past session')}, which give scores and a baseline at once."
        if wanted is None and not sys.stdin.isatty():
            self.say(f"{offer} To bring them in: {command_line('import_transcripts', *scope)}")
        elif wanted or _agrees(f"{offer} Bring them in? [Y/n] "):
            call_command("import_transcripts", *scope, stdout=self.stdout._out, stderr=self.stderr._out)
            self.say()


def _agrees(question: str) -> bool:
    try:
        return input(question).strip().lower() in ("", "y", "yes")
    except EOFError:
        return False
