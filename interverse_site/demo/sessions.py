"""Simulated sessions: a change is reviewed, people act on the findings, and a script reads it all as a model would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from evidence.fates.timeline import Edit, Event, Message
from evidence.ingest.corrections import correction_record
from evidence.models import Fate, Finding, Mark, Source
from evidence.reader.digest import Reported, digest_of
from evidence.reader.questions import DEFAULT_MODEL
from evidence.reader.reviews import review_question
from evidence.reports import read_report
from evidence.wire.fields import Record
from evidence.wire.records import FINAL_MESSAGE, READER, TOKEN_KINDS, USEFUL, digest, result_fields
from hooks.pipeline.session_records import session_record
from interverse_site.demo.reviews import EVERYONE, Fault, Reviewer, faults_noticed, faults_of_a_change, report_on

LONGEST_SESSION = 3000  # seconds
LONGEST_RUN = 300
TOKEN_SHARES = dict(zip(TOKEN_KINDS, (0.02, 0.22, 0.72, 0.04), strict=True))
FIXED_SHARES = {reviewer.topic: reviewer.fixed_share for reviewer in EVERYONE}
WRONG_SHARES = {reviewer.name: reviewer.wrong_share for reviewer in EVERYONE}
NEVER_RIGHT = {reviewer.name for reviewer in EVERYONE if not reviewer.fixed_share}
SHARE_DISMISSED = 0.7  # of those that are not fixed
SHARE_SET_ASIDE, SHARE_MARKED_USEFUL, SHARE_CUT_SHORT = 0.08, 0.05, 0.01
FIXING = (
    "I changed {} as the review says, and the tests pass.",
    "That is mended in {}, with a test that failed before.",
)
DECLINING = ("Leave {} as it is: its callers rule that out.", "Skip the point about {}; it cannot happen in this shop.")
NOTES = {
    Mark.WRONG: ("The caller already handles this.", "Does not apply to this codebase.", ""),
    Mark.DEPRIORITIZED: ("True, but not for this release.", ""),
    Mark.ALREADY_FIXED: ("Fixed on the release branch.", ""),
}


@dataclass
class Session:
    """One review of one change, on a laptop, in CI or on a pull request."""

    rng: Random
    start: float
    source: Source
    branch: str
    change: str
    overrides: Record  # the agents that were `excluded` and `adjusted`

    def __post_init__(self) -> None:
        self.id = f"simulated-{self.rng.getrandbits(32):08x}"

    def records(self, panel: Sequence[Reviewer], *, is_read: bool = True) -> Iterator[Record]:
        rng, faults, reports = self.rng, faults_of_a_change(self.rng, panel), {}
        yield session_record(self.id, self.start, "started", source=self.source)
        for reviewer in panel:
            if reviewer.name in self.overrides["excluded"] or rng.random() >= reviewer.attendance:
                continue
            run = self._run(reviewer)
            yield run
            if not run["unfinished"]:
                noticed = faults_noticed(rng, reviewer, faults)
                text, call, ended = report_on(rng, noticed), run["tool_use_id"], run["ended_at"]
                reports[Reported(call, "", reviewer.name, run["description"], text, run["at"], ended)] = noticed
                result = result_fields(reviewer.name, FINAL_MESSAGE, ended, read_report(text))
                yield result | {"kind": "verdict", "session": self.id, "at": run["at"], "tool_use_id": call}
        if reports and is_read:
            yield self._reading(reports, faults)
        yield session_record(self.id, self.start + LONGEST_SESSION, "ended", source=self.source)

    def _run(self, reviewer: Reviewer) -> Record:
        rng, at = self.rng, self.start + self.rng.uniform(20, 24)
        run = {"kind": "run", "session": self.id, "tool_use_id": f"toolu_{rng.getrandbits(64):016x}", "reader": READER}
        run |= {"agent": reviewer.name, "job": "review", "description": f"Review: {self.change}", "branch": self.branch}
        run |= {"at": at, "ended_at": at + rng.uniform(60, LONGEST_RUN), "unfinished": rng.random() < SHARE_CUT_SHORT}
        if self.source == Source.PR:
            return run
        spent = reviewer.tokens * rng.lognormvariate(0, 0.3)
        tokens = {kind: round(share * spent) for kind, share in TOKEN_SHARES.items()}
        run |= {"model": reviewer.model, "usage": {reviewer.model: tokens}, **self.overrides}
        return run | {"subagent_type": reviewer.subagent_type, "prompt_version": digest(reviewer.definition)}

    def _reading(self, reports: dict[Reported, list[Fault]], faults: Sequence[Fault]) -> Record:
        """The script's answer goes through the checks that a model's does."""
        events: list[Event] = []
        fates = {
            fault: self._act_on(fault, events) for fault in faults if any(fault in own for own in reports.values())
        }
        answer = []
        for number, (run, noticed) in enumerate(reports.items(), 1):
            findings = []
            for fault in noticed:
                line = next(line for line, text in enumerate(run.lines, 1) if fault.title in text)
                said = {"title": fault.title, "severity": f"P{fault.severity}", "fault": faults.index(fault)}
                findings.append(said | {"line": line} | fates[fault])
            answer.append({"run": number, "job": "review", "findings": findings})
        question = review_question(digest_of(list(reports), events))
        reading = question.checked({"runs": answer})
        if self.source == Source.PR:
            for finding in (finding for run in reading["runs"] for finding in run["findings"]):
                finding["url"] = f"https://example.invalid/{self.id}#discussion_r{self.rng.getrandbits(24)}"
        reading |= {"kind": "reading", "session": self.id, "at": self.start + LONGEST_SESSION}
        return reading | {"model": "scripted", "cost_usd": question.likely_cost(DEFAULT_MODEL)}

    def _act_on(self, fault: Fault, events: list[Event]) -> Record:
        """Adds what was done about it to the events, and returns its fate with the quote that shows it."""
        if self.source == Source.CI:
            return {"fate": "open"}
        rng, at, name = self.rng, self.start + 2 * LONGEST_RUN + 40 * len(events), f"`{fault.function}()`"
        if rng.random() >= FIXED_SHARES[fault.topic]:
            if rng.random() >= SHARE_DISMISSED:
                events.append(Message(at, "person", "Next."))
                return {"fate": "left"}
            events.append(Message(at, "person", said := rng.choice(DECLINING).format(name)))
            return {"fate": "dismissed", "quote": said}
        if rng.random() < 0.5:
            said, file = f"def {fault.function}(order, request):", fault.place.partition(":")[0]
            events.append(Edit(at, file, (f"def {fault.function}(order):",), (said,)))
        else:
            said = rng.choice(FIXING).format(name)
            events.append(Message(at, "person" if self.source == Source.PR else "model", said))
        return {"fate": "fixed", "quote": said}


def correction_records(rng: Random, findings: Sequence[Finding]) -> Iterator[Record]:
    """People mark few findings, and none that was fixed as wrong."""
    for finding in findings:
        at = finding.ts.timestamp() + rng.uniform(1800, 2400)
        if finding.fate == Fate.FIXED:
            if rng.random() < SHARE_MARKED_USEFUL:
                yield correction_record(finding.agent, USEFUL, "Demo reviewer", at, f"#{finding.pk}")
            continue
        wrong = WRONG_SHARES[finding.agent]
        aside = 0 if finding.agent in NEVER_RIGHT else SHARE_SET_ASIDE / 2
        chances = {Mark.WRONG: wrong, Mark.DEPRIORITIZED: aside, Mark.ALREADY_FIXED: aside}
        [reason] = rng.choices([*chances, None], [*chances.values(), 1 - wrong - 2 * aside])
        if reason:
            note = rng.choice(NOTES[reason])
            yield correction_record(finding.agent, reason.value, "Demo reviewer", at, f"#{finding.pk}", note)
