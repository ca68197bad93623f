"""CSV in which text stays text."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from signals.base.text import printable

FORMULA_STARTS = ("=", "+", "-", "@")


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return output.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value, 2000)
    return "'" + text if text.startswith(FORMULA_STARTS) else text
