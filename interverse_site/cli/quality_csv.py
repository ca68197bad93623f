"""The quality report as CSV, for the command and the console."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from signals.base.text import printable

FORMULA_STARTS = ("=", "+", "-", "@")
QUALITY_COLUMNS = (
    *("agent", "project", "runs", "readable", "score", "score_low", "score_high", "findings", "p0", "p1", "p2", "p3"),
    *("unranked", "unique_findings", "unique_serious", "corrections", "wrong_share", "tokens", "tokens_per_serious"),
    *("trend", "proposed", "excluded", "project_key", "unfinished", "fixed", "dismissed", "left", "open", "useful"),
    *("fix_rate", "cost_usd", "unpriced_runs", "cost_per_useful", "advice", "advice_reason", "override", "proposal"),
)
# Spreadsheets find a column by its place, so these follow the splits.
LATER_COLUMNS = (
    *("rated", "unread", "settled", "fixed_is_floor", "fixes_per_run", "fix_rate_low", "fix_rate_high"),
    *("cost_per_fix", "peered_runs"),
)


def quality_csv(rows: Iterable[Mapping[str, object]], splits: Sequence[str] = ()) -> str:
    output, columns = io.StringIO(), (*QUALITY_COLUMNS, *splits, *LATER_COLUMNS)
    writer = csv.writer(output)
    writer.writerow(columns)
    writer.writerows([_as_text(row[column]) for column in columns] for row in rows)
    return output.getvalue()


def _as_text(value: object) -> object:
    """A spreadsheet must not take a name for a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value, 2000)
    return "'" + text if text.startswith(FORMULA_STARTS) else text
