import os
import time
from typing import Any

from django.core.management.base import CommandParser

from canaries.records import clean_record
from evidence.ingest.corrections import correction_record
from evidence.session_ids import is_session_id
from evidence.wire.records import REASONS
from hooks.cli.project_command import ProjectCommand


class Command(ProjectCommand):
    help = "Record that an agent's finding was off."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("agent", metavar="AGENT")
        parser.add_argument("--reason", required=True, choices=REASONS, type=_spelled_as_stored)
        parser.add_argument("--session", metavar="ID", help="default: the latest session in which the agent ran")
        parser.add_argument("--finding", metavar="ID", default="", help="its id in `quality AGENT`, or in its report")
        parser.add_argument("--note", metavar="TEXT", default="")
        self.add_project_option(parser)

    def handle(self, *args: Any, agent: str, reason: str, project: str | None, **options: Any) -> None:
        backend = self.place(project, may_be_new=bool(options["session"])).backend
        current = os.environ.get("CLAUDE_CODE_SESSION_ID")
        record = correction_record(agent, reason, backend.actor, time.time(), options["finding"], options["note"])
        record |= {"session": options["session"], "current_session": current if is_session_id(current) else None}
        if answer := self.send_or_keep(backend, [record := clean_record(record)]):
            [stored] = answer["corrected"]
            about = f": {stored['finding']}" if stored["finding"] else "."
            self.say(f"Recorded a correction of {record['agent']} ({reason}) in session {stored['session']}{about}")
            if not stored["has_run"]:
                self.warn(f"No run of {record['agent']} is recorded in that session. Check the name and the id.")


def _spelled_as_stored(reason: str) -> str:
    return reason.strip().lower().replace("-", "_").replace(" ", "_")
