"""Reads a passage that is known to be one finding."""

from evidence.reports.locations import bare_line, is_place, locate
from evidence.reports.markdown import parse, prose_of
from evidence.reports.results import MAX_REPORT_BYTES, Finding, titled
from evidence.reports.severity import SEVERITIES
from evidence.reports.tags import plain, protect, read_headline


def read_passage(text: str) -> Finding:
    """Its first line of prose is the title, without tags, ids and bold. The rest is the detail, without code."""
    lines = [protect(line) for line in prose_of(parse(text[:MAX_REPORT_BYTES].strip())) if line.strip()] or [""]
    headline = read_headline(lines[0])
    rest = [plain(line) for line in lines[1:] if not is_place(line)]
    title = headline.title or (rest.pop(0) if rest else "")
    after_title = plain(lines[0]).partition(title)[2].lstrip(" .:—–-|") if title else ""
    title, detail = titled(title, " ".join([after_title, *rest]))
    places = [locate(line) for line in lines]
    file, line = next((place for place in places if place[1]), None) or max(places, key=lambda place: bool(place[0]))
    severity = headline.rank if headline.rank in SEVERITIES else None
    return Finding(severity, title, headline.label, file, line or bare_line(lines[0]), detail=detail)
