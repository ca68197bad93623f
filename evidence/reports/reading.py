"""Reads a report, and decides whether a final message is one."""

import re
from collections.abc import Iterator
from functools import cached_property

from evidence.reports import statements
from evidence.reports.embedded import embedded_reports, split_front_matter
from evidence.reports.outline import Node, outline, split_fences
from evidence.reports.results import MAX_REPORT_BYTES, Finding, Report, one_line, report_of
from evidence.reports.sections import Section
from evidence.reports.selection import indexed_findings, listed_findings, scan
from evidence.reports.structured import status_of
from evidence.reports.tags import plain

MAX_LINES = 20_000
_FORMAL_TAG = re.compile(
    r"\bP[0-3]\b|\b(?:CRITICAL|HIGH|MEDIUM|LOW)\b|(?i:severity|blocker|(?:should|must).fix|\bnit\b)"
)
_NAMES_PROBLEMS = re.compile(r"issue|problem|concern|bug|defect|gap|vulnerab|violation|blocker|nit|fix|opportunit")


def read_report(text: str) -> Report:
    """Reads a text that is known to be a review. Its counts are unknown if it cannot be read."""
    if _too_long(text):
        return Report(None, None)
    return _Document(text).report(review=True)


def read_final_message(text: str) -> Report | None:
    """None unless the message is the result of a review."""
    if _too_long(text):
        return Report(None, None) if statements.calls_itself_review(text) else None
    document = _Document(text)
    return document.report(review=False) if document.is_review_result() else None


def _too_long(text: str) -> bool:
    return len(text) > MAX_REPORT_BYTES or text.count("\n") > MAX_LINES


class _Document:
    def __init__(self, text: str) -> None:
        self.front_matter, body = split_front_matter("\n".join(text.removeprefix("\ufeff").splitlines()))
        lines, self.blocks = split_fences(body)
        self.prose = "\n".join(lines).strip().replace("’", "'")
        self.root = outline(lines[:MAX_LINES])
        self.scan = scan(self.root)
        self.indexed = indexed_findings(self.root, self.scan.entries)
        self.listed = listed_findings(self.scan.entries)
        self.verdict = statements.verdict_of(f"{self.front_matter}\n{self.prose}")

    def report(self, *, review: bool) -> Report:
        stated = status_of(self.verdict)
        if not self.indexed and not self.listed and stated == "ERROR":
            return Report("ERROR", None, self._summary())
        if self.indexed is None and (data := self._data(review=review)):
            return Report(data.status, data.findings, self._summary() or data.summary)
        findings = self._findings()
        if findings is None:
            known = stated or ("CLEAN" if statements.says_nothing_serious(self.prose) else None)
            return Report(known, None, self._summary())
        return report_of(findings, self._summary())

    def _data(self, *, review: bool) -> Report | None:
        """Front matter outranks the prose. A fence may only be quoted code, so it counts where the prose ranks nothing."""
        if header := next(embedded_reports([self.front_matter], review=review), None):
            return header if header.findings or not self.listed else None
        if any(finding.severity is not None for finding in self.listed):
            return None
        found = [*embedded_reports([self.prose], review=review), *embedded_reports(self.blocks, review=False)]
        return found[-1] if found and (found[-1].findings or not self.listed) else None

    def _findings(self) -> list[Finding] | None:
        if self.indexed is not None:
            return self.indexed
        ranked = any(finding.severity is not None for finding in self.listed)
        if self.scan.uncountable and (self.scan.uncountable_tier or not ranked):
            return None
        return self.listed or ([] if self._says_clean else None)

    @cached_property
    def _says_clean(self) -> bool:
        if status_of(self.verdict) == "NEEDS_ATTENTION":
            return False
        has_index = any(section.role == "index" for section in self._sections)
        if has_index and status_of(self.verdict) == "CLEAN" and not statements.says_some(self.prose):
            return True
        tiers = {section.rank for section in self._sections if section.role == "tier"}
        all_empty = self.scan.empty_sections >= len(tiers) > 1 or (self.scan.empty_sections and self._lists_findings)
        return (all_empty and not statements.says_some(self.prose)) or statements.says_clean(
            "\n".join(_about_the_whole(self.root))
        )

    @cached_property
    def _sections(self) -> list[Section]:
        return [node.section for node in self.root.walk() if node.section]

    @property
    def _lists_findings(self) -> bool:
        return any(section.role == "findings" for section in self._sections)

    def _summary(self) -> str:
        named = (node for node in self.root.walk() if node.section and node.section.name.endswith("summary"))
        text = next(filter(None, map(_first_paragraph, named)), "")
        return one_line(re.split(r"(?<=[a-z)`]{2}[.!?]) (?=[A-Z])", plain(text), maxsplit=1)[0])

    def is_review_result(self) -> bool:
        if self.indexed is not None or status_of(self.verdict) == "ERROR":
            return True
        if statements.reports_other_job(self.prose):
            return False
        if self._data(review=False):
            return True
        if self.scan.settled or statements.is_re_review(self.prose):
            return self._has_new_findings()
        if any(finding.severity is not None for finding in self.listed):
            return self._is_framed_as_review or self._ranks_formally()
        if self.listed:
            return self._lists_defects()
        if self._says_clean:
            return self._is_framed_as_review or len(self.prose) < 600 or self.scan.empty_sections > 1
        return self._has_uncounted_findings()

    def _has_new_findings(self) -> bool:
        if statements.is_re_review(self.prose):
            return bool(self.listed) and statements.raises_something_new(self.prose)
        return self._is_framed_as_review and any(finding.severity is not None for finding in self.listed)

    @cached_property
    def _is_framed_as_review(self) -> bool:
        praises = any("strength" in section.name or "positive" in section.name for section in self._sections)
        return bool(self.verdict) or praises or statements.calls_itself_review(self.prose)

    def _ranks_formally(self) -> bool:
        """Any prose may hold an "Important:" or a list of "Suggestions"."""
        tiers = [section for section in self._sections if section.role == "tier"]
        if len({tier.rank for tier in tiers}) > 1 or any(_NAMES_PROBLEMS.search(tier.name) for tier in tiers):
            return True
        if any(tier.name.split()[0] in ("critical", "p0", "p1", "p2", "p3") for tier in tiers):
            return True
        lines = (node.text for entry in self.scan.entries for node in (entry.node, *entry.node.walk()))
        located = all(finding.line for finding in self.listed) and self._mostly_defects()
        varied = len({finding.severity for finding in self.listed}) > 1
        return located or varied or statements.opens_with_count(self.prose) or any(map(_FORMAL_TAG.search, lines))

    def _lists_defects(self) -> bool:
        """An exploration has "Findings" too, but they describe the code and do not fault it."""
        if statements.opens_with_count(self.prose) or self.verdict:
            return True
        named = any(s.role == "findings" and _NAMES_PROBLEMS.search(s.name) for s in self._sections)
        opens_with_list = bool(self.root.children and self.root.children[0].section)
        if self._is_framed_as_review:
            return named or self._mostly_defects()
        return opens_with_list and self._mostly_defects() and (named or all(finding.line for finding in self.listed))

    def _mostly_defects(self) -> bool:
        texts = [" ".join(node.text for node in (e.node, *e.node.walk())) for e in self.scan.entries]
        return 2 * sum(map(statements.describes_defect, texts)) > len(texts)

    def _has_uncounted_findings(self) -> bool:
        if self.scan.uncountable_tier or status_of(self.verdict):
            return True
        speaks = statements.says_some(self.prose) or statements.says_nothing_serious(self.prose)
        return self._is_framed_as_review and (speaks or self.scan.uncountable)


def _about_the_whole(holder: Node) -> Iterator[str]:
    """The lines that speak for the report. "No issues" under one of several topics does not."""
    topics = sum(node.kind == "heading" and not node.section for node in holder.children)
    for node in holder.children:
        if topics < 2 or node.kind != "heading" or node.section:
            yield node.text
            yield from _about_the_whole(node)


def _first_paragraph(node: Node) -> str:
    return node.rest or next((child.text for child in node.children[:1] if child.kind in ("text", "lead")), "")
