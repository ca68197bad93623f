from argparse import ArgumentTypeError
from collections import Counter
from collections.abc import Iterator, Sequence

from evidence.listing import MAX_PAGE, SEVERITIES
from evidence.models import Fate
from evidence.wire.fields import Record
from interverse_site.cli.command import JSON, MARKDOWN, Argument, flag, one_of, option
from interverse_site.cli.lists import ListCommand, finding_cells, outcome_of, some_names, table_of
from interverse_site.cli.pages import UNKNOWN, Block, Heading
from signals.base.text import counted

NAMED_REVIEWERS = 10


def _some_of(name: str, choices: Sequence[str], help: str) -> Argument:
    """An option that takes them with commas between, in any case."""
    known = {choice.lower(): choice for choice in choices}

    def parse(given: str) -> list[str]:
        words = given.lower().replace(",", " ").split()
        if not words or not known.keys() >= set(words):
            raise ArgumentTypeError(f"must be one or more of {', '.join(choices)}, with commas between")
        return [known[word] for word in words]

    return option(name, type=parse, action="extend", metavar="LIST", help=help)


class Command(ListCommand):
    help = "List the reviewers' findings, newest first, with what became of each. JSON has their details too."
    arguments = [
        *ListCommand.arguments,
        _some_of("--fate", Fate.values, "only these fates, such as left,open"),
        _some_of("--severity", SEVERITIES, "only these, such as P0,P1"),
        flag("--caught-later", "only those that a local review had missed"),
        one_of(JSON, MARKDOWN),
    ]

    def run(self) -> None:
        findings, has_more = self.fetch("findings", self.options.limit)
        self.show({"findings": findings, "more": has_more}, self._page(findings, has_more))

    def _page(self, findings: list[Record], has_more: bool) -> Iterator[Block]:
        if self.options.markdown:
            yield Heading("Findings")
        if self.options.markdown or not findings:
            yield from _runs_not_told(self.fetch("runs", MAX_PAGE)[0])
        yield table_of(findings, finding_cells) if findings else self.nothing_found("finding")
        yield from self.left_out(has_more)


def _runs_not_told(runs: list[Record]) -> Iterator[str]:
    """Without these sentences a short list of findings would read as a clean review."""
    for outcome, noun, what in (("unfinished", "run", "did not finish"), (UNKNOWN, "report", "could not be read")):
        if agents := Counter(run["agent"] for run in runs if outcome_of(run) == outcome):
            names = some_names([name for name, _ in agents.most_common()], NAMED_REVIEWERS)
            yield f"Findings may be missing: {counted(agents.total(), noun)} {what} ({names})."
