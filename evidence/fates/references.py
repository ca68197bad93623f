"""Findings that a statement names without their words: "the second", "#3", "S2", "cart.py:12", "the rest"."""

from __future__ import annotations

import re
from collections.abc import Sequence

from evidence.fates.terms import terms_of
from evidence.fates.watches import Watch, WatchedReport, watches_of

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
SEVERITIES = {"critical": 0, "blocker": 0, "blocking": 0, "important": 1, "high": 1, "major": 1, "medium": 2}
SEVERITIES |= {"minor": 3, "low": 3, "nit": 3, "suggestion": 3, "p0": 0, "p1": 1, "p2": 2, "p3": 3}

_NOUN = r"(?:finding|issue|item|point|suggestion|comment|bug|problem|nit|concern|one|fix|fixe)s?"
_ORDINAL = "|".join((*ORDINALS, "last"))
_ORDINALS = re.compile(
    rf"\bthe ((?:{_ORDINAL})(?:(?:,| and|, and)(?: the)? (?:{_ORDINAL})){{0,9}})( two| three)?"
    rf"(?= {_NOUN}\b|\s?[.,;:!()—–-]|$| (?:is|was|are|as|and|but|because|since|for|by|in|with|now|too|alone)\b)"
)
_COUNTS = {"": 1, " two": 2, " three": 3}  # as in "the first two"
_RANGE = re.compile(r"(\d+)(?:[-–]#?(\d+))?")
_NUMBER_LIST = r"#?\d{1,2}(?:(?:, ?| and |, and | ?& ?|/|[-–]| ?\+ ?)#?\d{1,2}){0,19}"
_NUMBERS = re.compile(
    rf"(?:\b(?:finding|issue|item|point|suggestion)s? |(?<!pr )(?<!agent )(?<![\w&])(?=#))({_NUMBER_LIST})(?!\.?\w)"
    rf"|\b(?:fix|fixed|fixing|skip|skipped|skipping|ignore|do|address|addressed|leave|leaving) ({_NUMBER_LIST})"
    r"(?=\W*$|[,;:.] | (?:and|but|as|since|because|for|only|please|too)\b| [(—–-])"
)
_MAY_NAME = re.compile(rf"\d|the (?:{_ORDINAL})")
_PLACE = re.compile(r"([\w-]{1,80}\.\w{1,8})`?(?::| line |, line )(\d{1,7})")
_LABEL = re.compile(r"\b[a-z]{1,8}\d?-?\d{1,3}\b")
_REST = re.compile(rf"\bthe rest\b|\beverything else|\b(?:others|(?:other|remaining) (?:\w+ ){{0,2}}{_NOUN})\b")
_QUALIFIER = "|".join((r"\d+|the|these|those|two|three|four|five|six|and|review\S*|reported|remaining", *SEVERITIES))
_ALL = re.compile(
    rf"\b(?:all|both)(?: of)?(?: (?:{_QUALIFIER})){{0,6}} (?:{_NOUN}|feedback)\b|"
    r"\b(?:every|each) (?:finding|issue)\b|\bthem all\b|"
    r"\b(?:fixed|fixing|fix|addressed|address|applied|skipping|skipped) (?:all|both|everything)(?: \w+)?\W*$|"
    r"^\W*(?:all|both)(?: \w+)? (?:are |were )?(?:now )?(?:fixed|addressed|resolved|false positives)"
)
_SEVERITY = re.compile(rf"\b({'|'.join(SEVERITIES)})s?\b")
_OF_A_SEVERITY = re.compile(
    rf"\bthe (?:\w+ )?(?:nits?\b|p[0-3]s?\b|(?:{'|'.join(SEVERITIES)})[\w-]* (?:\w+ )?{_NOUN}\b)"
)
_IT = re.compile(
    rf"\b(?:it|that|this|the {_NOUN})(?: one| finding| issue)?\W*$|^\W*(?:that|this|it|the finding)(?:'s| is)\b"
)


def named_outright(text: str, reports: Sequence[WatchedReport], *, trusts_numbers: bool) -> list[Watch]:
    """`reports` are those of the latest review."""
    text = text.lower()
    if not _MAY_NAME.search(text):
        return []
    watches = watches_of(reports)
    named = _by_number(text, reports, watches) if trusts_numbers else []
    labels = set(_LABEL.findall(text)) - SEVERITIES.keys()
    places = {(file, int(line)) for file, line in _PLACE.findall(text)}
    for watch in watches:
        if watch.label.lower() in labels or (watch.file_name.lower(), watch.line) in places:
            named.append(watch)
    return named


def named_together(text: str, reports: Sequence[WatchedReport], *, is_skip: bool) -> list[Watch]:
    """As in "all three issues", "the rest" and "the nits". Only those of which nothing else has been said."""
    text = text.lower()
    watches = watches_of(reports)
    if not (_ALL.search(text) or (is_skip and _REST.search(text)) or _OF_A_SEVERITY.search(text)):
        return watches if len(watches) == 1 and _IT.search(text) else []
    if severities := {SEVERITIES[word] for word in _SEVERITY.findall(text)}:
        watches = [watch for watch in watches if watch.severity in severities]
    elif not is_skip and any(watch.evidence.was_mentioned for watch in watches[3:]):
        # The model passes on only some of a long review, and "all" is then all of those.
        watches = [watch for watch in watches if watch.evidence.was_mentioned]
    if is_skip:
        return [watch for watch in watches if not watch.settled() and not watch.evidence.promised_fit]
    return [watch for watch in watches if not watch.evidence.skip_fit]


def _by_number(text: str, reports: Sequence[WatchedReport], watches: list[Watch]) -> list[Watch]:
    """Numbers count within a reviewer that is named, else in the model's own list, else in the only report."""
    numbers = _numbers(text)
    if not numbers:
        return []
    terms = terms_of(text)
    theirs = [report for report in reports if report.reviewer_terms and terms.issuperset(report.reviewer_terms)]
    listed = [(watch.evidence.number, watch) for watch in watches if watch.evidence.number]
    if len(theirs) == 1 and len(reports) > 1:
        listed = list(enumerate(theirs[0].watches, 1))
    elif not listed and len(reports) == 1:
        listed = list(enumerate(watches, 1))
    last = max((number for number, _ in listed), default=0)
    wanted = {number if number > 0 else last + 1 + number for number in numbers}
    return [watch for number, watch in listed if number in wanted]


def _numbers(text: str) -> list[int]:
    """Below 0, they count from the end."""
    numbers: list[int] = []
    for words, count in _ORDINALS.findall(text):
        for word in re.findall(_ORDINAL, words):
            if word == "last":
                numbers += range(-_COUNTS[count], 0)
            else:
                number = ORDINALS.index(word) + 1
                numbers += range(number, number + _COUNTS[count])
    for found in _NUMBERS.findall(text):
        for first, last in _RANGE.findall("".join(found)):
            numbers += range(max(int(first), 1), int(last or first) + 1)
    return numbers
