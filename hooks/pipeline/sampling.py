"""`record_sample SESSION_ID`: a session that a person or a script says has ended."""

import time

from canaries.records import clean_record
from hooks.api.backend import Backend
from hooks.backends import backend_for
from hooks.pipeline.event_records import session_record
from hooks.pipeline.session_projects import recorded_project
from hooks.team.enrolment import Enrolment


def end_session(asked: Backend, session: str) -> bool:
    """In whichever project it ran. False if none knows it. Its canaries are left due, for the caller to catch up."""
    if project := recorded_project(session):
        # INTERVERSE_SERVER may have been set for the asking project alone.
        server = Enrolment.load().server_for_import(project, is_here=project == asked.project, is_named=False) or ""
    else:
        server = asked.server
        project = backend_for("", server).call("sessions", sessions=[session])["projects"].get(session, "")
    if project:
        ending = clean_record(session_record(session, time.time(), "ended"))
        backend_for(project, server).send([ending], more=True)
    return bool(project)
