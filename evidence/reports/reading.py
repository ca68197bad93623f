"""Reads a report, or a final message that may be one."""

import json

from evidence.reports.document import Document
from evidence.reports.embedded import embedded_reports
from evidence.reports.results import MAX_REPORT_BYTES, Report
from evidence.reports.review_signs import is_review_result
from evidence.reports.statements import calls_itself_review

MAX_LINES = 10_000


def read_report(text: str) -> Report:
    """Reads a text that is known to be a review. Its counts are unknown if it cannot be read."""
    return Report(None, None) if _too_long(text) else Document(text).report(review=True)


def read_final_message(text: str) -> Report | None:
    """None unless the message is the result of a review."""
    if _too_long(text):
        return Report(None, None) if calls_itself_review(text) else None
    document = Document(text)
    return document.report(review=False) if is_review_result(document) else None


def read_findings_data(value: object) -> Report | None:
    """Reads parsed JSON, such as a tool's input. None if it holds no list of findings."""
    return next(embedded_reports([json.dumps(value)], review=True), None)


def _too_long(text: str) -> bool:
    return len(text) > MAX_REPORT_BYTES or len(text.splitlines()) > MAX_LINES
