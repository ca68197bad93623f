"""Tells a review's result from the other things that subagents say."""

import re

from evidence.reports import statements
from evidence.reports.document import Document
from evidence.reports.locations import is_place
from evidence.reports.structured import status_of

_FORMAL_TAG = re.compile(r"\bP[0-3]\b|CRITICAL|HIGH|MEDIUM|\bLOW|(?i:severity|blocker|(?:should|must).fix|\bnit\b)")
_NAMES_PROBLEMS = re.compile(r"issue|problem|concern|bug|defect|gap|vulnerab|violation|blocker|nit|fix|opportunit")


def is_review_result(document: Document) -> bool:
    indexed = document.indexed is not None or (document.has_index and document.scan.bundles)
    if indexed or status_of(document.verdict) == "ERROR":
        return True
    if statements.reports_other_job(document.prose):
        return False
    if document.data(review=False):
        return True
    if statements.is_re_review(document.prose):
        return bool(document.listed) and statements.raises_something_new(document.prose)
    if document.is_ranked:
        return _is_framed_as_review(document) or (not document.scan.settled and _ranks_formally(document))
    if document.scan.settled:
        return False
    if document.listed:
        return _lists_defects(document)
    return _is_clean_review(document) if document.says_clean else _has_uncounted_findings(document)


def _is_framed_as_review(document: Document) -> bool:
    praises = any("strength" in section.name or "positive" in section.name for section in document.sections)
    return bool(document.verdict) or praises or statements.calls_itself_review(document.prose)


def _ranks_formally(document: Document) -> bool:
    """Any prose may hold an "Important:" or a list of "Suggestions"."""
    if all(is_place(finding.title) for finding in document.listed):
        return False  # such as a table of where each log level is used
    tiers = [section for section in document.sections if section.role == "tier"]
    located = all(finding.line for finding in document.listed)
    return (
        len({tier.rank for tier in tiers}) > 1
        or len({finding.severity for finding in document.listed}) > 1
        or any(_NAMES_PROBLEMS.search(tier.name) or re.match(r"critical|p\d", tier.name) for tier in tiers)
        or bool(tiers and (located or document.lists_findings))
        or (located and _mostly_defects(document))
        or statements.opens_with_count(document.prose)
        or any(map(_FORMAL_TAG.search, _entry_texts(document)))
    )


def _lists_defects(document: Document) -> bool:
    """An exploration has "Findings" too, but they describe the code and do not fault it."""
    if statements.opens_with_count(document.prose) or document.verdict:
        return True
    named = any(section.role == "findings" and _NAMES_PROBLEMS.search(section.name) for section in document.sections)
    if _is_framed_as_review(document):
        return named or _mostly_defects(document)
    opens_with_list = any(node.section for node in document.root.children[:1])
    return opens_with_list and _mostly_defects(document) and (named or all(f.line for f in document.listed))


def _entry_texts(document: Document) -> list[str]:
    return [" ".join(node.text for node in (entry.node, *entry.node.walk())) for entry in document.scan.entries]


def _mostly_defects(document: Document) -> bool:
    return 2 * sum(map(statements.describes_defect, _entry_texts(document))) > len(document.scan.entries)


def _is_clean_review(document: Document) -> bool:
    empty_tiers = document.scan.empty_sections > 1
    return empty_tiers or _is_framed_as_review(document) or statements.announces_none(document.prose)


def _has_uncounted_findings(document: Document) -> bool:
    if document.scan.uncountable_tier or status_of(document.verdict):
        return True
    speaks = statements.says_some(document.prose) or statements.says_nothing_serious(document.prose)
    return _is_framed_as_review(document) and (speaks or document.scan.uncountable)
