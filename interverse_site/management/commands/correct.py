import re
import time
from collections.abc import Sequence

from canaries.records import clean_record
from evidence.ingest.corrections import correction_record
from evidence.wire.fields import Record
from evidence.wire.records import PLAIN_MARKS, REASONS
from hooks.api.backend import Backend
from interverse_site.cli.command import option
from interverse_site.cli.lists import current_session
from interverse_site.cli.project_command import PROJECT, ProjectCommand
from signals.base.refusal import Refusal

_MARKED = {
    "useful": "a useful finding of {}",
    "fixed": "a fixed finding of {}",
    "left": "an unfixed finding of {}",
    "not_a_finding": "that {} did not mean this as a finding,",
}
SEARCHED_FINDINGS = 500  # the newest
SHOWN_CANDIDATES = 5
NEEDED_SHARE = 0.6
STEM_LENGTH = 5
_FILLER = frozenset({"a", "about", "an", "finding", "in", "is", "of", "on", "one", "that", "the", "this", "to", "with"})


def _spelled_as_stored(reason: str) -> str:
    return reason.strip().lower().replace("-", "_").replace(" ", "_")


class Command(ProjectCommand):
    help = "Record that a reviewer's finding was off, was useful, was fixed or left, or is no finding."
    arguments = [
        option("agent", nargs="?", metavar="AGENT", help="may be left out if --finding is given"),
        option("--reason", required=True, choices=(*REASONS, *PLAIN_MARKS), type=_spelled_as_stored),
        option("--session", metavar="ID", help="default: the latest session in which the reviewer ran"),
        option(
            "--finding",
            default="",
            help="its id in `findings`, its label in the report, or a few words of what it says",
        ),
        option("--note", metavar="TEXT", default=""),
        PROJECT,
    ]

    def run(self) -> None:
        agent, finding, session = self.options.agent, self.options.finding, self.options.session
        if not finding and (agent is None or self.options.reason in PLAIN_MARKS):
            raise Refusal("Say which finding with --finding. `findings` lists them with their ids.")
        backend = self.place(self.options.project, may_be_new=bool(session)).backend
        if agent is None or (finding and not _is_id_or_label(finding)):
            agent, finding, session = _look_up(backend, finding, agent, session)
        try:
            self._record(backend, agent, finding, session)
        except Refusal:
            if not _may_be_a_word(finding):
                raise
            self._record(backend, *_look_up(backend, finding, agent, session))

    def _record(self, backend: Backend, agent: str, finding: str, session: str | None) -> None:
        reason = self.options.reason
        told = correction_record(agent, reason, backend.actor, time.time(), finding, self.options.note)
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
    name = name.strip()
    only = int(number) if (number := name.removeprefix("#")).isdecimal() else None
    findings = backend.call("findings", limit=SEARCHED_FINDINGS, agent=agent, session=session, id=only)["findings"]
    fitting = _fitting(name, findings) if only is None else findings
    if not fitting:
        raise Refusal(f'No recent finding fits "{name}". `findings` lists them with their ids.')
    meant = fitting[0]  # of several that fit equally, those of the newest review are meant
    if len(rivals := [row for row in fitting if row["review"] == meant["review"]]) > 1:
        listed = "; ".join(f"#{row['id']} by {row['agent']}: {row['title']}" for row in rivals[:SHOWN_CANDIDATES])
        raise Refusal(f'Several findings fit "{name}". Give the id of one. {listed}')
    return meant["agent"], f"#{meant['id']}", meant["session"]


def _is_id_or_label(name: str) -> bool:
    """`42`, `#42`, `P1-2`, `F3`, `SEC-A`."""
    return bool(re.fullmatch(r"#?\d+|[A-Za-z]{1,12}[-_.]?\d[\w.-]*|[A-Z]+-[A-Z]+", name.strip()))


def _may_be_a_word(name: str) -> bool:
    """`md5`, `log4j` and `utf-8` look like labels, and may be what a finding is about."""
    return bool(re.fullmatch(r"[A-Za-z]{2,12}-?\d+[a-z]*", name.strip()))


def _fitting(name: str, findings: Sequence[Record]) -> list[Record]:
    if labelled := [row for row in findings if name.lower() == row["label"].lower()]:
        return labelled
    if not _is_id_or_label(name):
        return _best_fits(_stems(name), findings)
    as_written = re.compile(rf"\b{re.escape(name)}\b", re.IGNORECASE)  # a mistyped label must not fit by its parts
    return [row for row in findings if as_written.search(f"{row['title']} {row['file']}")]


def _best_fits(wanted: set[str], findings: Sequence[Record]) -> list[Record]:
    """Those with the most of the wanted words. A tie goes to the one with more of them in its title or its file."""
    fits = []
    for row in findings:
        in_title = wanted & _stems(f"{row['title']} {row['file']}")
        anywhere = in_title | (wanted & _stems(row["detail"] or ""))
        if anywhere and len(anywhere) >= NEEDED_SHARE * len(wanted):
            fits.append(((len(anywhere), len(in_title)), row))
    best = max((fit for fit, _ in fits), default=None)
    return [row for fit, row in fits if fit == best]


def _stems(text: str) -> set[str]:
    words = set(re.findall(r"[^\W_]+", text.lower())) - _FILLER
    return {word.removesuffix("s")[:STEM_LENGTH] for word in words}
