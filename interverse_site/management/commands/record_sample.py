from typing import Any

from django.core.management.base import CommandParser

from evidence.session_ids import SESSION_ID_RULE, is_session_id
from hooks.pipeline.delivery import ANOTHER_DATABASE
from hooks.pipeline.sampling import end_session
from hooks.pipeline.worker import run_worker
from interverse_site.cli.project_command import ProjectCommand
from signals.base.refusal import Refusal


class Command(ProjectCommand):
    help = (
        "Store the spool, refresh the samples and evaluate the canaries. "
        "With no argument and a hook's payload on stdin, act as `hook` does."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("session", nargs="?", metavar="SESSION_ID", help="count this session as ended")
        self.add_project_option(parser)
        parser.add_argument(
            "--into-this-database", action="store_true", help="also take the events that wait for another database"
        )

    def handle(self, *args: Any, session: str | None, project: str | None, **options: Any) -> None:
        if session is not None and not is_session_id(session):
            raise Refusal(f"A session id is {SESSION_ID_RULE}.")
        if problems := run_worker(takes_all=options["into_this_database"]):
            kept = "Nothing is lost: the events are kept, and will be stored when they can be."
            if problems[0].startswith(ANOTHER_DATABASE):
                kept += " To store them here instead, add --into-this-database."
            raise Refusal(f"{problems[0]} {kept}")
        backend = self.place_to_report_on(project).backend
        if session and not end_session(backend, session):
            self.warn(f"Nothing is known of the session {session}, so it gives no sample.")
        backend.catch_up()
