"""Reads a passage that is known to be one finding."""

from itertools import takewhile

from evidence.reports.entries import finding_at, headline_of
from evidence.reports.markdown import Block, parse
from evidence.reports.results import MAX_REPORT_BYTES, Finding


def read_passage(text: str) -> Finding:
    """Its first line of prose is the title, without tags, ids and bold. The rest of its section is the detail."""
    blocks = [block for block in parse(text[:MAX_REPORT_BYTES].strip()) if block.kind != "code"]
    first, *rest = blocks or [Block("text", "")]
    first.children += takewhile(lambda block: not 0 < block.level <= (first.level or 6), rest)
    return finding_at(first, headline_of(first))
