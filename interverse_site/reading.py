"""Asking a model from a terminal: the number and likely cost, the person's yes, progress, and what came of it."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout

from evidence.costs import LIST_PRICE_NOTE, dollars, sum_of_known
from evidence.reader.questions import DEFAULT_MODEL, Question
from evidence.wire.fields import Record
from hooks.reading.asking import Asker, Result, account
from hooks.reading.consent import Setup, set_consent, setup_by_hand, setup_of_worker
from hooks.reading.programs import find_program
from interverse_site.cli.command import SiteCommand
from interverse_site.importing.progress import progress
from signals.base.home import command_line
from signals.base.refusal import Refusal
from signals.base.text import counted

WHAT_IS_SENT = "It is sent the reports, and the messages and edits that followed, with secrets redacted."


class Asking:
    """One command's questions. `yes` answers in advance, and `limit` is the most calls to make."""

    def __init__(self, command: SiteCommand, *, yes: bool, limit: int | None = None) -> None:
        self.command, self.yes, self.limit = command, yes, limit
        self.asker = Asker(setup_by_hand())
        self.results: list[Result] = []
        self.likely_cost = 0.0
        self.refusal = ""

    def ask(self, questions: Sequence[Question], noun: str) -> list[Result]:
        """`noun` is what one question is about. Those that the person declines, or past the limit, are for later."""
        settled = [self.asker.settled(question) for question in questions]
        results = [result for result in settled if result]
        new = [question for question, result in zip(questions, settled, strict=True) if not result]
        chosen = new[: self.limit]
        results += [Result(question, "later", "past --limit") for question in new[len(chosen) :]]
        if chosen and self._agrees(chosen, noun):
            self.limit = self.limit and self.limit - len(chosen)
            with progress(self.command.console(stderr=True), "Asking", len(chosen)) as advance:
                for done, result in enumerate(self.asker.ask(chosen), 1):
                    results.append(result)
                    advance(done)
        else:
            results += [Result(question, "later", "not agreed to") for question in chosen]
        self.results += results
        return results

    def summary(self) -> Record:
        """`waiting` and `failed` count questions by the reason."""
        answered = [result for result in self.results if result.state == "answered"]
        return {
            "likely_cost_usd": round(self.likely_cost, 4),
            "cost_usd": sum_of_known(result.cost for result in self.results),
            "models": sorted({result.kept["model"] for result in answered} - {""}),
            "waiting": dict(Counter(result.why for result in self.results if result.state == "later")),
            "failed": dict(Counter(result.why for result in self.results if result.state == "failed")),
        }

    def lines(self) -> list[str]:
        summary, lines = self.summary(), []
        if summary["cost_usd"]:
            by = f", with answers from {' and '.join(summary['models'])}" if summary["models"] else ""
            lines.append(f"It cost {dollars(summary['cost_usd'])}{by}. {LIST_PRICE_NOTE}")
        return lines + [f"{count:,} left for later: {why}." for why, count in summary["waiting"].items()]

    def finish(self) -> None:
        """Refuses if anything failed, or if nobody could be asked."""
        if failed := self.summary()["failed"]:
            causes = " ".join(f"{count:,} failed: {why}" for why, count in failed.items())
            raise Refusal(f"{causes} Nothing is lost, and the next run goes on from here.")
        if self.refusal:
            raise Refusal(self.refusal)

    def _agrees(self, questions: Sequence[Question], noun: str) -> bool:
        likely = sum(question.likely_cost(self.asker.setup.model) for question in questions)
        self.likely_cost += likely
        offer = f"{counted(len(questions), noun)} for {name_of(self.asker.setup)} to read: about {dollars(likely)}."
        self.command.stderr.write(offer, str)
        if not self.yes and not sys.stdin.isatty():
            self.refusal = "Nothing was asked, since there is no terminal to agree in. Add --yes."
            return False
        with redirect_stdout(sys.stderr):  # stdout may be JSON
            return self.yes or agrees(f"{WHAT_IS_SENT} Go on? [y/N] ", by_default=False)


def name_of(setup: Setup) -> str:
    return setup.command[0] if setup.command else setup.model or DEFAULT_MODEL


def switch_reading(command: SiteCommand, *, is_on: bool) -> None:
    if is_on:
        setup_by_hand()  # refuses a bad variable before it is noted
    set_consent(is_on=is_on)
    with account() as state:
        state["problem"] = ""
    if not is_on:
        command.say(f"No model reads reviews by itself. To change that: {command_line('read', '--on')}")
        return
    setup = setup_of_worker()
    cap = dollars(setup.dollars_a_day)
    command.say(f"From now on {name_of(setup)} reads each review once it has settled, for at most {cap} a day.")
    command.say(f"{WHAT_IS_SENT} For past reviews: {command_line('read')}")
    try:
        find_program(setup)
    except FileNotFoundError as error:
        command.warn(f"{error} Then run `read --on` again.")


def agrees(question: str, *, by_default: bool = True) -> bool:
    try:
        answer = input(question).strip().lower()
    except EOFError:
        return False
    return answer in ("y", "yes") if answer else by_default
