from typing import Any

from django.core.management.base import CommandParser

from hooks.api.backend import Backend
from hooks.backends import backend_for
from interverse_site.cli.project_command import ProjectCommand
from signals.base.command import add_json_option
from signals.base.refusal import Refusal
from signals.base.text import counted


class Command(ProjectCommand):
    help = "Work out every derived figure again from what is stored. Ids, marks and closed canaries' outcomes stay."

    def add_arguments(self, parser: CommandParser) -> None:
        self.add_project_option(parser, with_all=True)
        add_json_option(parser)

    def handle(self, *args: Any, project: str | None, **options: Any) -> None:
        backend = self.place_to_report_on(project, everything=options["all"]).backend
        listed = backend.call("projects")
        if listed.get("record_only"):  # the server lists no project for such a token
            raise Refusal(f"The token {listed['token']} can only send records, so it cannot rebuild.")
        rebuilt = []
        for known in listed["projects"]:
            sessions = _rebuild(backend_for(known["key"], backend.server, backend.actor))
            rebuilt.append({"project": known["label"], "project_key": known["key"], "sessions": sessions})
            if not options["json"]:
                self.say(f"Rebuilt {counted(sessions, 'session')} of {known['label']} ({known['key']}).")
        if options["json"]:
            self.print_json({"projects": rebuilt})
        elif not rebuilt:
            self.say("Nothing is stored yet, so there is nothing to rebuild.")


def _rebuild(backend: Backend) -> int:
    """In steps, each of which a server answers well within a request's time."""
    sessions, after = 0, 0
    while after is not None:
        step = backend.call("rebuild", after=after)
        sessions, after = sessions + step["sessions"], step["next"]
    return sessions
