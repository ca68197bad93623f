"""Recognises a line that stands for several findings, and so must not be counted as one."""

import re

from evidence.reports.severity import WORD
from evidence.reports.tags import id_of, tag_rank

_STATED_COUNT = re.compile(rf"\W*{WORD} \((\d{{1,3}})\)(.*)", re.I)
_BRACKETS = re.compile(r"\([^()]*\)")
_AFTER_SEVERITY = re.compile(r":\** |\| ")
_BETWEEN_IDS = re.compile(r"[,;·] |\.\.\.|…|–| to ")


def is_bundle(text: str) -> bool:
    return states_several(text) or _lists_ids(text)


def states_several(text: str) -> bool:
    """`High (3): one; another; a third`. In `High (95): a title` the number is a confidence."""
    match = _STATED_COUNT.match(text)
    return bool(match and 1 < int(match[1]) <= len(re.split("[,;] ", match[2])))


def _lists_ids(text: str) -> bool:
    """`| minor | V-7 … V-19 |` or three or more ids with a title each, but not the title `F1, F2 conflict`."""
    *severity, listed = _AFTER_SEVERITY.split(_BRACKETS.sub("", text).strip("| "), maxsplit=1)
    parts = [part.strip("* ").partition(" ") for part in _BETWEEN_IDS.split(listed)]
    if "|" in listed or any(tag_rank(word) is None for word in severity) or not all(id_of(part[0]) for part in parts):
        return False
    titled = sum(bool(title) for _, _, title in parts)
    return titled == len(parts) > 2 if titled else len(parts) > 1
