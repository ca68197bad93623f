"""Reads a report's findings index, and completes its entries from the details."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evidence.findings import Finding
from evidence.reports.entries import SAYS_NONE, finding_at, headline_of
from evidence.reports.markdown import Block, parse
from evidence.reports.outline import Section, section_of
from evidence.reports.tags import NOT_A_FINDING, SEVERITIES, UNRANKED, Headline, plain

MAX_INDEXES = 5
_ID_LETTERS = {"C": 0, "H": 1, "M": 2, "L": 3}
_ID = r"[A-Z][\w.-]{0,12}\d"
_ONLY_IDS = re.compile(rf"(?:^|(?:\)|\bP\d|\w \|):? ){_ID}(?:(?:[,;]| …| \.\.\.| to) {_ID})+\W*$|· {_ID} .* · {_ID} ")
_VERDICT = re.compile(r"(?i)\W*verdict\b")
_LEGEND = re.compile(r"(?i)\W*(?:note|legend|total)\b|.*\*\*P\d:\*\*.*\*\*P\d:|.*\) · .*\)")
_MEMBER = re.compile(r"(?:\([^()]*\)|[^,;·(])+")


def indexed_findings(blocks: list[Block]) -> list[Finding] | None:
    """An index outranks other lists: the first with severities, else the first. None if none settles the counts."""
    named = (at for at, block in enumerate(blocks) if "index" in block.text[:100].lower())
    starts = [at for at in named if section_of(blocks[at]) == Section("index")]
    attempts = (_read_index(blocks[at], blocks[at + 1 :]) for at in starts[:MAX_INDEXES])
    readings = [found for found in attempts if found is not None]
    ranked = (found for found in readings if not found or any(finding.severity is not None for finding in found))
    return next(ranked, readings[0] if readings else None)


def _read_index(heading: Block, following: list[Block]) -> list[Finding] | None:
    findings, is_settled = [], False
    for block, headline in _index_entries(heading, following):
        text = plain(block.text)
        members = _members(text, headline)
        if headline.rank == NOT_A_FINDING or SAYS_NONE.match(headline.title) or text.lower() == "verdict: safe":
            is_settled |= block.kind != "row" or bool(headline.title)
        elif members is None or _ONLY_IDS.search(text):
            return None
        elif headline.title and (block.kind != "text" or headline.label or headline.rank != UNRANKED):
            findings += members or [finding_at(block, headline)]
    if any(finding.severity is not None for finding in findings):
        return [finding for finding in findings if finding.severity is not None or finding.label]
    letters = [re.sub(r"-?\d+", "", finding.label) for finding in findings]
    if len(set(letters)) > 1 and set(letters) <= _ID_LETTERS.keys():
        return [replace(found, severity=_ID_LETTERS[letter]) for found, letter in zip(findings, letters, strict=True)]
    return findings if findings or is_settled else None


def _index_entries(heading: Block, following: list[Block]) -> Iterator[tuple[Block, Headline]]:
    """The index ends at a verdict after its entries, at another section, or where an id comes again."""
    rank, labels, has_begun = UNRANKED, set[str](), False
    for block in _opened(following):
        section, headline = section_of(block), headline_of(block)
        is_deeper = block.kind != "heading" or block.level > (heading.level or 6)
        if section and section.role == "tier" and (is_deeper or block.level == heading.level):
            rank = section.rank
        elif section and section.role == "closed" and is_deeper:
            rank = NOT_A_FINDING
        elif block.kind == "heading" and is_deeper and not section and not headline.label:
            rank = UNRANKED
        elif block.kind == "heading" or headline.label in labels or (has_begun and _VERDICT.match(block.text)):
            return
        elif not section and not (block.kind == "text" and _LEGEND.match(block.text)):
            labels |= {headline.label} - {""}
            has_begun |= bool(headline.title and (block.kind != "text" or headline.label))
            is_ranked = headline.rank is not None and rank != NOT_A_FINDING
            yield block, headline if is_ranked else headline._replace(rank=rank)


def _opened(blocks: list[Block]) -> Iterator[Block]:
    """An index may stand in a fence, and a tier may be a bullet."""
    for block in blocks:
        if block.kind == "code":
            yield from parse(block.text)
        elif block.kind == "item" and block.text.startswith("`") and "`" not in block.text[1:-1]:
            yield replace(block, text=block.text.strip("`"))
        else:
            yield block
            yield from block.children if block.kind == "item" and section_of(block) else ()


def _members(text: str, headline: Headline) -> list[Finding] | None:
    """The findings of `High: A1 one; A2 another` or `High (2): one, another`. None if their count is off."""
    if headline.rank not in SEVERITIES or "|" in text:
        return []
    count = re.match(r"\w+ \((\d)\):", text)
    parts = [part.strip(" .") for part in _MEMBER.findall(text.partition(": ")[2])]
    labelled = [match for part in parts if (match := re.fullmatch(rf"({_ID}) (.+)", part))]
    if len(labelled) == len(parts) > 1:
        return [Finding(headline.rank, match[2], match[1]) for match in labelled]
    if count and count[1] != "1":
        return [Finding(headline.rank, part) for part in parts] if len(parts) == int(count[1]) else None
    return []


def with_details(findings: Sequence[Finding], body: list[Finding]) -> list[Finding]:
    """An index seldom gives lines or explanations. The details do: by id or title, or else in the same order."""
    fullest: dict[str, Finding] = {}
    for entry in sorted(body, key=lambda entry: len(entry.detail) + bool(entry.line)):
        fullest[entry.label] = fullest[entry.title.lower()] = entry
    in_order = [entry.severity for entry in body[: len(findings)]] == [finding.severity for finding in findings]
    completed = []
    for position, finding in enumerate(findings):
        full = fullest.get(finding.label or finding.title.lower(), body[position] if in_order else finding)
        placed = full if full.line and not finding.line else finding
        detail = max(finding.detail, full.detail, key=len)
        completed.append(replace(finding, file=placed.file, line=placed.line, detail=detail))
    return completed
