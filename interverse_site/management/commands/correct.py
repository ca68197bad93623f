import time
from typing import Any

from django.core.management.base import CommandParser

from canaries.records import clean_record
from evidence.ingest.corrections import correction_record
from evidence.wire.records import PLAIN_MARKS, REASONS
from hooks.api.backend import Backend
from interverse_site.cli.finding_choice import SEARCHED_FINDINGS, finding_meant, is_id_or_label, may_be_a_word
from interverse_site.cli.lists import current_session, fetch_list
from interverse_site.cli.project_command import ProjectCommand
from signals.base.refusal import Refusal

_MARKED = {
    "useful": "a useful finding of {}",
    "fixed": "a fixed finding of {}",
    "left": "an unfixed finding of {}",
    "not_a_finding": "that {} did not mean this as a finding,",
}


class Command(ProjectCommand):
    help = "Record that a reviewer's finding was off, was useful, was fixed or left, or is no finding."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("agent", nargs="?", metavar="AGENT", help="may be left out if --finding is given")
        parser.add_argument("--reason", required=True, choices=(*REASONS, *PLAIN_MARKS), type=_spelled_as_stored)
        parser.add_argument("--session", metavar="ID", help="default: the latest session in which the reviewer ran")
        parser.add_argument(
            "--finding",
            metavar="FINDING",
            default="",
            help="its id in `findings`, its label in the report, or a few words of what it says",
        )
        parser.add_argument("--note", metavar="TEXT", default="")
        self.add_project_option(parser)

    def handle(self, *args: Any, agent: str | None, reason: str, project: str | None, **options: Any) -> None:
        finding, session = options["finding"], options["session"]
        if not finding and (agent is None or reason in PLAIN_MARKS):
            raise Refusal("Say which finding with --finding. `findings` lists them with their ids.")
        backend = self.place(project, may_be_new=bool(session)).backend
        if agent is None or (finding and not is_id_or_label(finding)):
            agent, finding, session = _look_up(backend, finding, agent, session)
        try:
            self._record(backend, agent, finding, session, reason, options["note"])
        except Refusal:
            if not may_be_a_word(finding):
                raise
            self._record(backend, *_look_up(backend, finding, agent, session), reason, options["note"])

    def _record(self, backend: Backend, agent: str, finding: str, session: str | None, reason: str, note: str) -> None:
        told = correction_record(agent, reason, backend.actor, time.time(), finding, note)
        record = clean_record({**told, "session": session, "current_session": current_session()})
        answer = self.send_or_keep(backend, [record])
        if not answer:
            return
        [stored] = answer["corrected"]
        agent = stored.get("agent", agent)
        what = f"a correction of {agent} ({reason})" if reason in REASONS else _MARKED[reason].format(agent)
        about = f": {stored['finding']}" if stored["finding"] else "."
        self.say(f"Recorded {what} in session {stored['session']}{about}")
        if not stored["has_run"]:
            self.warn(f"No run of {agent} is recorded in that session. Check the name and the id.")


def _look_up(backend: Backend, name: str, agent: str | None, session: str | None) -> tuple[str, str, str]:
    """The finding's reviewer, id and session."""
    number = name.strip().removeprefix("#")
    only = int(number) if number.isdecimal() else None
    findings, _ = fetch_list(backend, "findings", SEARCHED_FINDINGS, agent=agent, session=session, id=only)
    meant = finding_meant(name, findings)
    return meant["agent"], f"#{meant['id']}", meant["session"]


def _spelled_as_stored(reason: str) -> str:
    return reason.strip().lower().replace("-", "_").replace(" ", "_")
