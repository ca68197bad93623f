"""Weighs each event of a session against the findings that were reported before it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from evidence.fates.checks import refuted_by
from evidence.fates.events import Check, Edit, Event, Handover, Message, Outcome, Prompt
from evidence.fates.matching import MIN_FIT, Index
from evidence.fates.places import weigh_edit
from evidence.fates.references import named_outright, named_together
from evidence.fates.stances import Stance
from evidence.fates.statements import Statement, statements_of
from evidence.fates.watches import OUTRIGHT_FIT, TOGETHER_FIT, Aftermath, Watch, WatchedReport, watches_of

# A plan counts for less than an account of what was done, and a refusal for less once a person asks for the fix.
PLANNED = 0.85
OVERRULED = 0.5
CLEAR_FIT = 0.5
# The longer ago the review, the likelier that a likeness is chance: each prompt and edit raises the fit that is needed.
FIT_PER_OTHER_PROMPT = 0.05
FIT_PER_EDIT = 0.002
# An outcome is for the findings that fit it nearly as well as the best. Its file and line alone are enough.
OUTCOME_FIT = 0.4
NEARLY_THE_BEST = 0.9
MAX_PROMPT = 2000

# A prompt with these goes on with the review, or ends the day.
_NO_OTHER_WORK = re.compile(
    r"(?i)\b(?:findings?|feedback|them|these|those|go ahead|(?:fix|address) (?:all|it)|that(?:'s| is) all|bye|later)\b"
)


class Tracker:
    def __init__(self, reports: Sequence[WatchedReport]) -> None:
        self.reports = sorted(reports, key=lambda report: report.reported_at)
        self.current: list[WatchedReport] = []  # reported, and not over
        self.latest: list[WatchedReport] = []  # those of the last review
        self.index = Index([])  # of the findings that words and edits may now be about

    def take(self, event: Event) -> None:
        self._move_to(event.at)
        if isinstance(event, Outcome):
            self._take_outcome(event)
        if not self.current:
            return
        match event:
            case Prompt():
                self._take_prompt(event)
            case Message():
                self._take_message(event)
            case Handover():
                self._take_handover(event)
            case Edit():
                self._take_edit(event)

    def take_check(self, check: Check) -> None:
        earlier = watches_of(report for report in self.reports if report.reported_at <= check.at)
        for watch in refuted_by(check, Index(earlier)):
            watch.is_refuted = True

    @property
    def _since_review(self) -> Aftermath:
        return self.latest[-1].since

    def _move_to(self, at: float) -> None:
        current = [report for report in self.reports if report.reported_at <= at and not report.is_over()]
        if current == self.current:
            return
        self.current, self.latest = current, []
        earlier = []
        for report in current:
            if self.latest and _begins_a_review(report, self.latest[-1]):
                earlier += self.latest
                self.latest = []
            self.latest.append(report)
        # What is said after a later review is about that one, where it could be about either.
        unsettled = [watch for watch in watches_of(earlier) if not watch.settled()]
        self.index = Index(unsettled + watches_of(self.latest))

    def _take_prompt(self, prompt: Prompt) -> None:
        is_about_them = _NO_OTHER_WORK.search(prompt.text[:200]) is not None
        for statement in statements_of(prompt.text[:MAX_PROMPT], has_edited=False):
            named = self._named(statement)
            is_about_them = is_about_them or bool(named)
            if statement.stance is Stance.SKIPPED:
                for watch, fit in named:
                    _record(watch, statement.stance, fit)
                if not self._since_review.other_prompts:
                    self._take_sweeping(statement, has_edited=False)
            elif statement.stance is Stance.FIXING:
                for watch, _ in named:
                    watch.evidence.skip_fit *= OVERRULED
        asks_for_other_work = not is_about_them and len(prompt.text.split()) > 3
        for report in self.current:
            if report.reported_at < prompt.at:
                report.since.prompts += 1
                if asks_for_other_work:
                    report.since.other_prompts += 1
        # A promise that its own turn did not keep has lapsed.
        for watch in self.index.watches:
            watch.evidence.promised_fit = 0

    def _take_message(self, message: Message) -> None:
        has_edited = self.latest[0].since.edits > 0
        statements = list(statements_of(message.text, has_edited=has_edited))
        maybe_sweeping = []
        for statement in statements:
            if statement.stance is not None:
                named = self._named(statement)
                for watch, fit in named:
                    _record(watch, statement.stance, fit)
                if not (named and statement.is_item):
                    maybe_sweeping.append(statement)
        if not self._since_review.edits:
            self._note_presentation([statement for statement in statements if statement.is_item])
        if not self._since_review.other_prompts:
            for statement in maybe_sweeping:
                self._take_sweeping(statement, has_edited)

    def _note_presentation(self, items: list[Statement]) -> None:
        """The model passes findings on in a list of its own, whose numbers it and the person then use."""
        numbers: dict[int, int] = {}
        for item in items:
            for place in self.index.about([item.text]):
                self.index.watches[place].evidence.was_mentioned = True
                if item.number:
                    numbers.setdefault(place, item.number)
        if len(set(numbers.values())) > 1:
            for place, watch in enumerate(self.index.watches):
                watch.evidence.number = numbers.get(place)

    def _take_sweeping(self, statement: Statement, has_edited: bool) -> None:
        """As in "fixed all three" and "skipping the rest"."""
        if statement.stance is Stance.SKIPPED or (statement.stance is Stance.FIXED and has_edited):
            for watch in named_together(statement.text, self.latest, is_skip=statement.stance is Stance.SKIPPED):
                _record(watch, statement.stance, TOGETHER_FIT)
                watch.evidence.is_all_fixed = statement.stance is Stance.FIXED

    def _take_handover(self, handover: Handover) -> None:
        """What an agent is sent to fix is fixed, unless later words say otherwise. Its edits may not be on file."""
        for statement in statements_of(handover.text, has_edited=False):
            if statement.stance is not Stance.SKIPPED:
                for number, fit in self.index.about([statement.text], least=CLEAR_FIT).items():
                    _record(self.index.watches[number], Stance.FIXED, PLANNED * fit)

    def _take_edit(self, edit: Edit) -> None:
        if edit.is_write_up and not any(watch.is_in(edit.path) for watch in self.index.watches):
            return
        for report in self.current:
            report.since.edits += 1
        for watch in self.index.watches:
            if watch.evidence.promised_fit:
                _record(watch, Stance.FIXED, PLANNED * watch.evidence.promised_fit)
                watch.evidence.promised_fit = 0
        weigh_edit(edit, self.current, self.index)

    def _take_outcome(self, outcome: Outcome) -> None:
        """A reviewer may give outcomes before its last message, so this goes by when its run began."""
        watches = watches_of(report for report in self.reports if report.started_at <= outcome.at)
        fits = Index(watches).fits(outcome.text)
        for number, watch in enumerate(watches):
            if outcome.line and watch.line == outcome.line and watch.is_in(outcome.file):
                fits[number] = fits.get(number, 0) + OUTCOME_FIT
        least = max(OUTCOME_FIT, NEARLY_THE_BEST * max(fits.values(), default=0))
        for number, fit in fits.items():
            if fit >= least:
                watches[number].evidence.outcome = outcome.fate

    def _named(self, statement: Statement) -> list[tuple[Watch, float]]:
        """The findings that it is about, each with its fit."""
        since = self._since_review
        least = MIN_FIT + FIT_PER_OTHER_PROMPT * since.other_prompts + FIT_PER_EDIT * since.edits
        fits = self.index.about(statement.readings(), least)
        named = [(self.index.watches[number], fit) for number, fit in fits.items()]
        if since.other_prompts <= 1:
            # The model may count a report's findings otherwise than we do, so its words come before its numbers.
            trusts_numbers = all(fit < CLEAR_FIT for fit in fits.values())
            for watch in named_outright(statement.text, self.latest, trusts_numbers=trusts_numbers):
                named.append((watch, OUTRIGHT_FIT))
        return named


def _begins_a_review(later: WatchedReport, earlier: WatchedReport) -> bool:
    """Reviewers that run one after another, with nothing done in between, make one review."""
    was_answered = earlier.since.edits > later.since.edits or earlier.since.prompts > later.since.prompts
    return was_answered and later.started_at > earlier.reported_at


def _record(watch: Watch, stance: Stance, fit: float) -> None:
    seen = watch.evidence
    if stance is Stance.FIXING:
        seen.promised_fit = max(seen.promised_fit, fit)
    elif stance is Stance.FIXED:
        seen.fix_fit, seen.is_fix_last = max(seen.fix_fit, fit), True
    else:
        seen.skip_fit, seen.is_fix_last = max(seen.skip_fit, fit), False
