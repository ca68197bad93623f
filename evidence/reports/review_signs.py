"""Tells a review from other answers, for a run whose request does not say which it is. It errs toward "no review"."""

import re

from evidence.reports import wording
from evidence.reports.document import Document
from evidence.reports.locations import is_place
from evidence.reports.severity import SEVERITIES
from evidence.reports.structured import status_of

_OPENING = 600
_REVIEW = re.compile(
    r"^[#* ]*(?:[\w:/-]+ ){0,4}(?:review|audit)"
    r"(?:[* ]*$|:| [—–(-]| (?:of|for|report|results?|summary|complete|findings)\b)"
    r"|\b(?:reviewed|audited|(?:code|security|my|this|the) (?:review|audit) (?:found|is|of|turned|shows))\b"
    r"|\b(?:the|this) (?:diff|pr|pull request|patch|change(?:s|set)?) (?:is|are|looks?|has|have|introduces?)\b",
    re.I | re.M,
)
_DONE = r"(?:fixed|implemented|addressed|resolved|applied|refactored|added|created|updated|committed|removed|wrote)"
_OTHER_JOB = re.compile(
    rf"\b(?:I|we)(?:'ve| have)? (?:now |also |successfully )?(?:{_DONE}|explored"
    rf"|researched)\b(?! (?:\w+ ){{0,3}}report)"
    rf"|(?:^[#* ]*|\. )(?:done[.!,]|(?:successfully )?{_DONE} (?:all|the|both|a|an|\d+|two|three|every)\b)"
    r"|\bself.review|\breviewed my\b|\b(?:my|the) (?:exploration|research)\b|\bhere(?: is|'s) (?:\w+ ){1,2}plan\b"
    r"|^[#* ]*(?:(?:fixes|changes) (?:made|applied)|what I \w+ed\b|implementation (?:is )?complete|status\W+done"
    r"|(?:[\w-]+ ){0,2}(?:plan|roadmap|backlog|exploration|research)(?:[* ]*$|:| [—–-]| (?:for|summary|report"
    r"|complete)))",
    re.I | re.M,
)
_ALL_ADDRESSED = re.compile(
    r"\b(?:all|both|previous|prior)\b[^.\n]{0,40}\b(?:findings|issues|comments)\b[^.\n]{0,40}"
    r"(?<!be )(?<!not )\b(?:addressed|resolved|fixed)\b",
    re.I,
)


def is_review_result(document: Document) -> bool:
    if document.has_index or status_of(document.verdict) == "ERROR":
        return True
    opening = document.prose[:_OPENING]
    if reports_other_job(opening) or _ALL_ADDRESSED.search(opening):
        return False
    if document.data(review=False):
        return True
    praises = any(re.search("strength|positive", section.name) for section in document.sections)
    is_framed = bool(document.verdict) or praises or calls_itself_review(opening)
    if document.is_ranked:
        return is_framed or _ranks_formally(document)
    if document.listed:
        return opens_with_count(opening) or (is_framed and document.lists_findings)
    if document.says_clean:
        return is_framed or wording.says_none(opening) or document.scan.empty_sections > 1
    speaks_of_findings = wording.says_some(opening) or wording.says_nothing_serious(opening)
    return document.scan.uncountable_tier or bool(status_of(document.verdict)) or (is_framed and speaks_of_findings)


def calls_itself_review(text: str) -> bool:
    return bool(_REVIEW.search(text[:_OPENING]))


def reports_other_job(text: str) -> bool:
    """Whether the text opens as an account of changes made, a plan or an exploration."""
    job = _OTHER_JOB.search(text[:_OPENING])
    title = text.lstrip().partition("\n")[0]
    return bool(job) and not (title.startswith("#") and _REVIEW.search(title) and not _OTHER_JOB.search(title))


def opens_with_count(text: str) -> bool:
    return bool(re.search(r"\b(?:found|identified|spotted)\b", text[:200], re.I)) and wording.says_some(text[:200])


def _ranks_formally(document: Document) -> bool:
    """Any prose may hold an "Important:", a list of "Suggestions" or a table of HIGH and LOW."""
    entries = [entry for entry in document.scan.entries if entry.rank in SEVERITIES and not entry.recap]
    entries = [entry for entry in entries if not is_place(entry.finding.title)]
    if len({entry.rank for entry in entries}) > 1 or (len(entries) > 1 and entries[0].rank < 3):
        return True
    tiers = sum(section.role == "tier" for section in document.sections)
    return bool(entries) and (tiers > 1 or any(entry.finding.line for entry in entries))
