"""The ways in: a review's text, its findings as data, or a final message that may be a review.

The readers are imported on first use. Compiling their patterns would slow every command, and few read a report.
"""

from functools import lru_cache
from typing import TYPE_CHECKING

from evidence.reports.results import MAX_REPORT_BYTES, Report

if TYPE_CHECKING:
    from evidence.reports.document import Document

MAX_LINES = 10_000


def read_report(text: str) -> Report:
    """Reads a text that answers a request for a review. Its counts are unknown if it cannot be read."""
    return Report(None, None) if _too_long(text) else _document(text).report(review=True)


def read_findings_data(value: object) -> Report | None:
    """Reads parsed JSON, such as a tool's input. None if it holds no list of findings."""
    from evidence.reports.structured import report_in

    return report_in(value, review=True)


def read_final_message(text: str) -> Report | None:
    """For a run whose request tells nothing. None unless the message is plainly the result of a review."""
    from evidence.reports.review_signs import calls_itself_review, is_review_result

    if _too_long(text):
        return Report(None, None) if calls_itself_review(text) else None
    document = _document(text)
    return document.report(review=False) if is_review_result(document) else None


@lru_cache(maxsize=8)
def _document(text: str) -> "Document":
    """A run's messages are often read twice: for whether they are plainly reports, and then as reports."""
    from evidence.reports.document import Document

    return Document(text)


def _too_long(text: str) -> bool:
    return len(text) > MAX_REPORT_BYTES or len(text.splitlines()) > MAX_LINES
