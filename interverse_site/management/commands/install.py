import os
import sys
from argparse import BooleanOptionalAction
from pathlib import Path

from django.core.management import call_command
from django.core.management.base import CommandError

from evidence.costs import dollars
from hooks.pipeline.worker import store_backlog
from hooks.reading.consent import consent, setup_by_hand
from hooks.team.client import NotPermitted
from hooks.wiring.installer import existing_folder, install
from hooks.wiring.problems import why_hooks_are_skipped
from interverse_site.cli.command import flag, one_of, option
from interverse_site.cli.joining import join_team, leave_team, separate
from interverse_site.cli.project_command import ProjectCommand
from interverse_site.cli.quality_text import report_page
from interverse_site.importing.files import find_sessions
from interverse_site.pulls.gh import can_ask
from interverse_site.reading import WHAT_IS_SENT, agrees, name_of, switch_reading
from signals.base.checkout import find_checkout
from signals.base.home import client_config_path, command_line, is_ci
from signals.base.refusal import Refusal
from signals.base.text import counted


class Command(ProjectCommand):
    help = "Wire the hooks, the status line and the slash commands into Claude Code's settings."
    arguments = [
        option("--project", type=Path, metavar="DIR", help="only this project, in its local settings"),
        option("--import", action=BooleanOptionalAction, help="bring in past sessions (default: ask, in a terminal)"),
        option("--read", action=BooleanOptionalAction, help="let a model read each review (default: ask, once)"),
        one_of(
            option(
                "--server",
                nargs="?",
                const="",
                metavar="URL",
                help="report to the team's server (default: INTERVERSE_SERVER), with the token in INTERVERSE_TOKEN",
            ),
            flag("--no-server", "stop reporting to it"),
        ),
        flag("--yes", "with --server alone: enrol every project, unasked"),
        flag("--separate", "with --project: its new origin is another repository, not a move"),
    ]

    def run(self) -> None:
        options, project = self.options, existing_folder(self.options.project)
        checkout = find_checkout(str(project)) if project else None
        if options.separate:
            if checkout is None:
                raise Refusal("Name the checkout to separate: `install --project DIR --separate`.")
            self.say(separate(checkout))
        if options.server is not None:
            self.print_page(join_team(options.server, checkout, self._agrees_to_enrol))
        elif options.no_server:
            self.say(leave_team(checkout.project_key if checkout else None))
        self.print_page(install(project))
        if checkout:
            checkout.remember()
        for problem in why_hooks_are_skipped(project):
            self.warn(f"{problem.text} {problem.remedy}")
        self.say()
        if options.server is not None or options.no_server:
            store_backlog(self.warn)
        if options.read is not None:
            switch_reading(self, is_on=options.read)
        try:
            self._import_history(["--project", str(project)] if project else [], vars(options)["import"])
            self._import_pull_requests(str(project or "."), vars(options)["import"])
            if consent() is None and not is_ci():
                self._offer_reading()
            self._report(project or (Path.cwd() if is_ci() else None))  # a job needs its own project's notices
        except Refusal as error:
            self.warn(f"The hooks are wired, but there is no report yet: {error}")

    def _report(self, project: Path | None) -> None:
        backend = self.place_to_report_on(str(project) if project else None, everything=not project).backend
        try:
            report = backend.call("report")
        except NotPermitted:
            backend.catch_up()  # any other answer would have brought the notices, which say what is reverted
            self.say(f"Connected to {backend.server}. The token only sends records, so there is no report.")
            return
        self.print_page(report_page(report))

    def _agrees_to_enrol(self, lines: list[str]) -> bool:
        self.print_page(lines)
        return self.options.yes or (sys.stdin.isatty() and agrees("Enrol them all? [y/N] ", by_default=False))

    def _offer_reading(self) -> None:
        offer = "A model can read each review, to tell what was found and fixed."
        if not sys.stdin.isatty():
            self.say(f"{offer} To allow that: {command_line('read', '--on')}")
            return
        setup = setup_by_hand()
        question = f"Let {name_of(setup)} do so, for at most {dollars(setup.dollars_a_day)} a day? [y/N] "
        self.say(f"{offer} {WHAT_IS_SENT}")
        switch_reading(self, is_on=agrees(question, by_default=False))

    def _import_pull_requests(self, folder: str, wanted: bool | None) -> None:
        if is_ci() or not can_ask(find_checkout(folder).origin_key):
            return
        offer = "Your `gh` can bring in what bots said on this repository's pull requests."
        if wanted is not None or not sys.stdin.isatty():  # a flag is given so as not to be asked
            self.say(f"{offer} To do so: {command_line('import_pull_requests')}")
        elif agrees(f"{offer} Do so now? [Y/n] "):
            try:
                call_command("import_pull_requests", project=folder, stdout=self.stdout._out, stderr=self.stderr._out)
            except CommandError as error:
                self.warn(str(error))

    def _import_history(self, scope: list[str], wanted: bool | None) -> None:
        folder = client_config_path("projects")
        files = find_sessions(folder) if wanted is not False and os.path.isdir(folder) else []
        if not files:
            return
        offer = f"Claude Code has kept {counted(len(files), 'past session')}, which give scores and a baseline at once."
        if wanted is None and not sys.stdin.isatty():
            self.say(f"{offer} To bring them in: {command_line('import_transcripts', *scope)}")
        elif wanted or agrees(f"{offer} Bring them in? [Y/n] "):
            call_command("import_transcripts", *scope, stdout=self.stdout._out, stderr=self.stderr._out)
            self.say()
