"""Recognises a line that stands for several findings, and so must not be counted as one."""

import re

from evidence.reports.severity import word_rank
from evidence.reports.tags import id_of, tag_rank

_STATED_COUNT = re.compile(r"\W*+([\w -]{2,16}) \((\d{1,3})\)(.*)")
_NUMBER = re.compile(r"[A-Z][-.]?\d")
_BRACKETS = re.compile(r"\([^()]*\)")
_AFTER_SEVERITY = re.compile(r":\** |\| ")
_BETWEEN_IDS = re.compile(r"[,;·] |\.\.\.|…|–| to ")
_TIER_LINE = re.compile(r"\W*+([\w -]{2,16})(?: \((\d{1,3})\))?\**:\** (.*)")
_MEMBER = re.compile(r"(?:\([^()]*\)|[^,;·(])+")


def members_of(text: str) -> list[str]:
    """The findings of `High: A1 one; A2 another` or `High (2): one, another`, if each has a title. Else none."""
    if not (line := _TIER_LINE.match(text)) or word_rank(line[1]) is None:
        return []
    members = [member.strip(" .") for member in _MEMBER.findall(line[3])]
    if len(members) < 2 or not all(" " in member for member in members):
        return []
    labelled = all(id_of(member.split()[0]) for member in members)
    return members if labelled or line[2] == str(len(members)) else []


def is_bundle(text: str) -> bool:
    return states_several(text) or (len(_NUMBER.findall(text)) > 1 and _lists_ids(text))


def states_several(text: str) -> bool:
    """`High (3): one; another; a third`. In `High (95): a title` the number is a confidence."""
    match = _STATED_COUNT.match(text)
    return bool(match and word_rank(match[1]) is not None and 1 < int(match[2]) <= len(re.split("[,;] ", match[3])))


def _lists_ids(text: str) -> bool:
    """`| minor | V-7 … V-19 |` or three or more ids with a title each, but not the title `F1, F2 conflict`."""
    *severity, listed = _AFTER_SEVERITY.split(_BRACKETS.sub("", text).strip("| "), maxsplit=1)
    parts = [part.strip("* ").partition(" ") for part in _BETWEEN_IDS.split(listed)]
    if "|" in listed or any(tag_rank(word) is None for word in severity) or not all(id_of(part[0]) for part in parts):
        return False
    titled = sum(bool(title) for _, _, title in parts)
    return titled == len(parts) > 2 if titled else len(parts) > 1
