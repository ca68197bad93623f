"""`evidence.reports.statements`: most of it is now in `wording` and `review_signs`."""

import re

from evidence.reports.review_signs import calls_itself_review, opens_with_count, reports_other_job
from evidence.reports.wording import (
    PROBLEM,
    describes_defect,
    says_clean,
    says_none,
    says_nothing_serious,
    says_some,
    verdict_of,
)

__all__ = [
    "announces_none",
    "calls_itself_review",
    "describes_defect",
    "is_re_review",
    "opens_with_count",
    "raises_something_new",
    "reports_other_job",
    "says_clean",
    "says_none",
    "says_nothing_serious",
    "says_some",
    "verdict_of",
]


def announces_none(text: str) -> bool:
    return len(text) < 600 and (says_none(text) or says_clean(text))


def is_re_review(text: str) -> bool:
    settled = r"\b(?:all|both|previous|prior|earlier)\b[^.\n]{0,80}(?<!be )(?<!not )\b(?:addressed|resolved|fixed)\b"
    return bool(re.search(rf"\bre-?review|{settled}", text[:600], re.I))


def raises_something_new(text: str) -> bool:
    new = rf"(?<!no )\b(?:new|remaining|outstanding|unresolved) (?:\w+ )?(?:{PROBLEM}|breakage)\b(?!\W*none)"
    return bool(
        re.search(rf"{new}|\b(?:not|partially) (?:addressed|fixed|resolved)|\bstill (?:open|present)", text, re.I)
    )
