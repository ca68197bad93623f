"""Reads a table's row as a finding."""

import re
from functools import lru_cache

from evidence.reports.locations import is_place
from evidence.reports.severity import rank_of
from evidence.reports.tags import Headline, cells_of, has_words, id_of, id_rank, plain, read_cells, read_headline

_SEVERITY_COLUMNS = (re.compile(r"\bsev"), re.compile(r"^(?:priority|pri|prio|p|level|rank|tier|criticality)\b"))
_TITLE_COLUMNS = (
    re.compile(r"title|headline"),
    re.compile(r"^(?:finding|issue|problem|concern|bug|defect|gap|vulnerability)(?! ?(?:id|#|no|type|s\b))"),
    re.compile(r"description|summary|one.line|synopsis|observation|what|detail|comment"),
)
_NUMBERED_SEVERITY = re.compile(r"[*`]*(?:S|SEV)?[ -]?([0-4])[*`]*", re.I)
_OTHER_SCALE = re.compile(r"confidence|effort|likelihood|probability|complexity|cost|status|result|value")
_NOT_FINDINGS = re.compile(r"count|total|number of|# of|meaning|definition|criteria|(?:findings|issues)$")


@lru_cache(maxsize=64)
def names_findings(header: tuple[str, ...]) -> bool:
    return not header or _column(header, _TITLE_COLUMNS) is not None


def read_row(text: str, header: tuple[str, ...]) -> Headline | None:
    """None for a row of counts, of a legend or of dashes."""
    cells = cells_of(text)
    if any(_NOT_FINDINGS.match(name) for name in header) and not names_findings(header):
        return None
    named = dict(zip(header, cells, strict=False))
    unnamed = read_cells([cell for name, cell in named.items() if not _OTHER_SCALE.search(name)] or cells or [""])
    titles = (named.get(name, "") for pattern in _TITLE_COLUMNS for name in header if pattern.search(name))
    title = next((title for title in titles if has_words(title) and not id_of(title)), unnamed.title)
    if not has_words(title) or _is_count_row(named, cells):
        return None
    ranks = (_stated_rank(named, header), unnamed.rank)
    rank = next(
        (rank for rank in (*ranks, id_rank(unnamed.label), read_headline(title).rank) if rank is not None), None
    )
    return Headline(rank, unnamed.label, plain(title))


def explanation_in(text: str, title: str) -> str:
    """What a row says besides its title: the cells that are phrases."""
    cells = [plain(cell) for cell in cells_of(text)]
    return " ".join(cell for cell in cells if cell != title and cell.count(" ") > 1 and not is_place(cell))


def _stated_rank(named: dict[str, str], header: tuple[str, ...]) -> int | None:
    """Severities are numbered from 1, as in SEV-1. A bare number under Priority is only a place in a queue."""
    column = _column(header, _SEVERITY_COLUMNS) or ""
    severity = named.get(column, "")
    if "sev" in column and (level := _NUMBERED_SEVERITY.fullmatch(severity)):
        return max(int(level[1]) - 1, 0)
    return rank_of(severity)


def _column(header: tuple[str, ...], patterns: tuple[re.Pattern[str], ...]) -> str | None:
    return next((name for pattern in patterns for name in header if pattern.search(name)), None)


def _is_count_row(named: dict[str, str], cells: list[str]) -> bool:
    counted = any(name == "count" and cell.strip("* ").isdigit() for name, cell in named.items())
    return counted or (len(cells) > 1 and not any(map(has_words, cells[1:])) and len(cells[0].split()) < 4)
