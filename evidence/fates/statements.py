"""Splits a message into statements, each with its stance: that something is fixed, or that it will not be."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evidence.fates.stances import Stance, heading_stance, item_stance, only_looks, sentence_stance, unless_undone

MAX_MESSAGE = 20_000
MAX_LINE = 1500
MAX_LABEL = 44
MAX_LISTED = 20

_ITEM = re.compile(r"(?:[-*•+]|\*{0,2}#?(\d{1,3})[.):]\*{0,2}|\|\s?\*{0,2}#?(\d{1,3})\*{0,2}\s?\||\|)\s*")
_NUMBERED_HEADING = re.compile(r"#{1,6} \W{0,4}(?:(?:issue|finding) )?#?(\d{1,3})[.):]", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`*])")
# Where a sentence may change its stance, as in "Fixed the first, and skipping the second".
_TURN = re.compile(
    r"(?:[;,]|\s[—–-])?(?<!\bI)\s(?:but|and|while|though|so)?\s?"
    r"(?=(?:I\S{0,3} (?:am |will )?)?(?:skipp|leaving|left |deferr|ignor))"
    r"|;\s|,?\sbut\s"
)
_MAY_TURN = re.compile("skipp|leaving|left |deferr|ignor|;|but")  # far quicker to look for
_REFERS_BACK = re.compile(r"(?i)^\W*(?:it|this|that|these|they)\b|\b(?:it|that|this|them|both)(?: \w+){0,3}\W*$")
_ASIDE = re.compile(r"\([^()]{0,300}\)")
_LIST_SEPARATOR = re.compile(r"[,;]\s(?:and\s)?|\s\+\s")
_LABEL_END = re.compile(r"\s[—–-]\s|:\s|\s\|\s")


@dataclass(frozen=True)
class Statement:
    text: str
    stance: Stance | None
    is_item: bool = False
    number: int | None = None  # its own, in a numbered list

    def readings(self) -> list[str]:
        """It may be about one thing, which its start names, or about several that it lists."""
        readings = [self.text]
        if label_end := _LABEL_END.search(self.text):
            readings.append(self.text[: label_end.start()])
        # Commas within brackets separate nothing.
        outside = _ASIDE.sub(lambda aside: aside[0].replace(",", " ").replace(";", " "), self.text)
        listed = _LIST_SEPARATOR.split(outside)
        if len(listed) > 1:
            readings += listed[:MAX_LISTED]
        return readings


def statements_of(message: str, *, has_edited: bool) -> Iterator[Statement]:
    """Before any edit, a list of "fixes" only proposes them."""
    section: Stance | None = None  # from a heading
    lead_in: Stance | None = None  # from a line that introduces a list
    has_listed = False
    for line in _prose_lines(message):
        is_bold_text = line.startswith("**") and not line[2:3].isdigit()
        if numbered := _NUMBERED_HEADING.match(line):
            lead_in = item_stance(line, section)
            yield Statement(line[numbered.end() :], lead_in, is_item=True, number=int(numbered[1]))
        elif line.startswith("#") and not line[1:2].isdigit():
            section = lead_in = heading_stance(line, has_edited=has_edited)
            has_listed = False
            yield Statement(line, section)
        elif not is_bold_text and (item := _ITEM.match(line)):
            number = item[1] or item[2]
            text = line[item.end() :]
            yield Statement(text, item_stance(text, lead_in), is_item=True, number=int(number) if number else None)
            has_listed = True
        else:
            if has_listed and not line.startswith(("*", "`")):
                section = None  # closing words, under the last heading only by chance
            statements = list(_paragraph(line, section, has_edited))
            yield from statements
            lead_in = _introduced(line, statements[-1], section, has_edited)


def _prose_lines(message: str) -> Iterator[str]:
    is_code = False
    for raw in message[:MAX_MESSAGE].splitlines():
        line = raw.strip().replace("’", "'")
        if line.startswith("```"):
            is_code = not is_code
        elif not is_code and line.strip("-|: "):
            yield line[:MAX_LINE]


def _paragraph(line: str, section: Stance | None, has_edited: bool) -> Iterator[Statement]:
    label, colon, rest = line.partition(":")
    if colon and rest.strip("* ") and len(label) <= MAX_LABEL and not only_looks(rest):
        section = heading_stance(label, has_edited=has_edited) or section
    before = ""  # the latest clauses that took no stance
    for clause, stance in _clauses(line):
        if stance and before and (len(clause.split()) <= 4 or _REFERS_BACK.search(clause)):
            # "The loop has no task to read from. No change needed."
            yield Statement(f"{before} {clause}", stance)
        yield Statement(clause, item_stance(clause, section) if section else stance)
        before = "" if stance else f"{before} {clause}"[-300:]


def _clauses(line: str) -> Iterator[tuple[str, Stance | None]]:
    """A clause with no stance of its own keeps that of the one before, unless its sentence has a "but"."""
    for sentence in _SENTENCE_END.split(line):
        earlier = None
        clauses = _TURN.split(sentence) if _MAY_TURN.search(sentence) else [sentence]
        for clause in clauses:
            stance = sentence_stance(clause)
            if stance is None and " but " not in sentence:
                stance = unless_undone(clause, earlier)
            yield clause, stance
            earlier = stance


def _introduced(line: str, last: Statement, section: Stance | None, has_edited: bool) -> Stance | None:
    """The stance of a list that would follow this line."""
    is_title = line.startswith("**") and line.rstrip(":").endswith("**")
    if is_title or line.rstrip("*").endswith(":"):
        return heading_stance(line if is_title else last.text, has_edited=has_edited) or section
    return section
