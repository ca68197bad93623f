"""Reads a report in whichever layout it has."""

import re
from collections.abc import Iterator
from functools import cached_property

from evidence.reports import statements
from evidence.reports.embedded import embedded_reports, split_front_matter
from evidence.reports.index import indexed_findings
from evidence.reports.outline import Node, outline, split_fences
from evidence.reports.results import Finding, Report, one_line, report_of
from evidence.reports.sections import Section
from evidence.reports.selection import listed_findings, scan
from evidence.reports.structured import status_of
from evidence.reports.tags import plain


class Document:
    """A text with every reading of it; `report` chooses among them."""

    def __init__(self, text: str) -> None:
        self.front_matter, body = split_front_matter("\n".join(text.removeprefix("\ufeff").splitlines()))
        lines, self.blocks = split_fences(body)
        self.prose = "\n".join(lines).strip().replace("’", "'")
        self.root = outline(lines)
        self.scan = scan(self.root)
        self.indexed = indexed_findings(self.root, self.scan.entries)
        self.listed = listed_findings(self.scan.entries)
        self.is_ranked = any(finding.severity is not None for finding in self.listed)
        self.verdict = statements.verdict_of(f"{self.front_matter}\n{self.prose}")

    def report(self, *, review: bool) -> Report:
        stated = status_of(self.verdict)
        if not self.indexed and not self.listed and stated == "ERROR":
            return Report("ERROR", None, self._summary())
        if self.indexed is None and (data := self.data(review=review)):
            return Report(data.status, data.findings, self._summary() or data.summary)
        findings = self._findings()
        if findings is None:
            known = stated or ("CLEAN" if statements.says_nothing_serious(self.prose) else None)
            return Report(known, None, self._summary())
        return report_of(findings, self._summary())

    def data(self, *, review: bool) -> Report | None:
        """Front matter outranks the prose. Ranked prose outranks a fence, which may be quoted code."""
        if header := next(embedded_reports([self.front_matter], review=review), None):
            return header if header.findings or not self.listed else None
        if self.is_ranked:
            return None
        found = [*embedded_reports([self.prose], review=review), *embedded_reports(self.blocks, review=False)]
        return found[-1] if found and (found[-1].findings or not self.listed) else None

    def _findings(self) -> list[Finding] | None:
        if self.indexed is not None:
            return self.indexed
        if self.scan.uncountable_tier or (self.scan.uncountable and not self.is_ranked):
            return None
        if len(self.listed) < 2 * self.scan.bundles:
            return None  # the details leave out findings that were only named together
        return self.listed or ([] if self.says_clean else None)

    @cached_property
    def says_clean(self) -> bool:
        if status_of(self.verdict) == "NEEDS_ATTENTION":
            return False
        if self.has_index and status_of(self.verdict) == "CLEAN" and not statements.says_some(self.prose):
            return True
        tiers = {section.rank for section in self.sections if section.role == "tier"}
        all_empty = self.scan.empty_sections >= len(tiers) > 1 or (self.scan.empty_sections and self.lists_findings)
        return (all_empty and not statements.says_some(self.prose)) or statements.says_clean(
            "\n".join(_about_the_whole(self.root))
        )

    @cached_property
    def sections(self) -> list[Section]:
        return [node.section for node in self.root.walk() if node.section]

    @property
    def has_index(self) -> bool:
        return any(section.role == "index" for section in self.sections)

    @property
    def lists_findings(self) -> bool:
        return any(section.role == "findings" for section in self.sections)

    def _summary(self) -> str:
        named = (node for node in self.root.walk() if node.section and node.section.name.endswith("summary"))
        text = next(filter(None, map(_first_paragraph, named)), "")
        return one_line(re.split(r"(?<=[a-z)`]{2}[.!?]) (?=[A-Z])", plain(text), maxsplit=1)[0])


def _about_the_whole(holder: Node) -> Iterator[str]:
    """The lines that speak for the report. "No issues" under one of several topics does not."""
    topics = sum(node.kind == "heading" and not node.section for node in holder.children)
    for node in holder.children:
        if topics < 2 or node.kind != "heading" or node.section:
            yield node.text
            yield from _about_the_whole(node)


def _first_paragraph(node: Node) -> str:
    return node.rest or next((child.text for child in node.children[:1] if child.kind in ("text", "lead")), "")
