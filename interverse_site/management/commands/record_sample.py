import time

from evidence.session_ids import SESSION_ID_RULE, is_session_id
from evidence.wire.records import SessionRecord
from hooks.api.backend import Backend
from hooks.backends import backend_for
from hooks.pipeline.delivery import ANOTHER_DATABASE
from hooks.pipeline.session_records import recorded_project
from hooks.pipeline.worker import run_worker
from hooks.team.enrolment import Enrolment
from interverse_site.cli.command import flag, option
from interverse_site.cli.project_command import PROJECT, ProjectCommand
from signals.base.refusal import Refusal


class Command(ProjectCommand):
    help = (
        "Store the spool, refresh the samples and evaluate the canaries. "
        "With no argument and a hook's payload on stdin, act as `hook` does."
    )
    arguments = [
        option("session", nargs="?", metavar="SESSION_ID", help="count this session as ended"),
        PROJECT,
        flag("--into-this-database", "also take the events that wait for another database"),
    ]

    def run(self) -> None:
        session = self.options.session
        if session is not None and not is_session_id(session):
            raise Refusal(f"A session id is {SESSION_ID_RULE}.")
        if problems := run_worker(takes_all=self.options.into_this_database):
            kept = "Nothing is lost: the events are kept, and will be stored when they can be."
            if problems[0].startswith(ANOTHER_DATABASE):
                kept += " To store them here instead, add --into-this-database."
            raise Refusal(f"{problems[0]} {kept}")
        if session and not _end_session(self.backend, session):
            self.warn(f"Nothing is known of the session {session}, so it gives no sample.")
        self.backend.catch_up()


def _end_session(asked: Backend, session: str) -> bool:
    """In whichever project it ran. False if none knows it. Its canaries are left due, for the caller to catch up."""
    if project := recorded_project(session):
        # INTERVERSE_SERVER may have been set for the asking project alone.
        server = Enrolment.load().server_for_import(project, is_here=project == asked.project, is_named=False) or ""
    else:
        server = asked.server
        project = backend_for("", server).call("sessions", sessions=[session])["projects"].get(session, "")
    if project:
        ending = SessionRecord(session=session, at=time.time(), state="ended")
        backend_for(project, server).send([ending.model_dump()], more=True)
    return bool(project)
