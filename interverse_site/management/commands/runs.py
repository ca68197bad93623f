from evidence.costs import LIST_PRICE_NOTE, dollars
from evidence.costs.rates import plain_name
from evidence.wire.fields import Record
from interverse_site.cli.command import JSON
from interverse_site.cli.lists import ListCommand, outcome_of, short_count, table_of
from interverse_site.cli.pages import UNKNOWN, Block

SESSION_CHARACTERS = 8


class Command(ListCommand):
    help = "List the agents' runs, newest first, with their job, model, cost and number of findings."
    arguments = [*ListCommand.arguments, JSON]

    def run(self) -> None:
        runs, has_more = self.fetch("runs", self.options.limit)
        page: list[Block] = [table_of(runs, _cells), "", LIST_PRICE_NOTE, *self.left_out(has_more)]
        self.show({"runs": runs, "more": has_more}, page if runs else [self.nothing_found("run")])


def _cells(run: Record) -> Record:
    return {
        "Started (UTC)": run["started_at"][:16].replace("T", " "),
        "Session": run["session"][:SESSION_CHARACTERS],
        "Review": run["review"] or "",
        "Agent": run["agent"],
        "Job": run["job"],
        "Model": plain_name(run["model"] or "").removeprefix("claude-") or UNKNOWN,
        "Tokens": short_count(run["tokens"]),
        "Cost": dollars(run["cost_usd"]),
        "Findings": outcome_of(run),
    }
