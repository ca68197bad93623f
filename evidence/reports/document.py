"""Reads a report in whichever layout it has."""

import re
from dataclasses import replace
from functools import cached_property

from evidence.reports import wording
from evidence.reports.embedded import embedded_reports, split_front_matter
from evidence.reports.entries import Entry, Scan
from evidence.reports.grouping import is_numbered
from evidence.reports.index import indexed_findings, with_details
from evidence.reports.outline import Node, outline, split_fences
from evidence.reports.results import Finding, Report, one_line, report_of
from evidence.reports.sections import Section
from evidence.reports.selection import best_list, listed_findings, scan
from evidence.reports.stance import only_speaks_well, signs_of_fault
from evidence.reports.structured import status_of
from evidence.reports.tags import plain

# A report sums itself up in its first and last few remarks.
_EDGE_REMARKS = 7
_NARRATION = re.compile(r"(?:Now |First,? )?(?:[Ll]et me|I'll|I will) ")


class Document:
    """A text with every reading of it; `report` chooses among them."""

    def __init__(self, text: str) -> None:
        text = text.removeprefix("\ufeff").replace("\xa0", " ")
        self.front_matter, body = split_front_matter("\n".join(text.splitlines()))
        lines, self.blocks = split_fences(body)
        self.prose = "\n".join(lines).strip().replace("’", "'")
        self._lines = lines
        self.verdict = wording.verdict_of(f"{self.front_matter}\n{self.prose}")

    @cached_property
    def root(self) -> Node:
        return outline(self._lines)

    @cached_property
    def scan(self) -> Scan:
        return scan(self.root)

    @cached_property
    def indexed(self) -> list[Finding] | None:
        return indexed_findings(self.root, self.scan.entries) if self.has_index else None

    @cached_property
    def listed(self) -> list[Finding]:
        return listed_findings(self._standing(best_list(self.scan.entries)))

    @property
    def is_ranked(self) -> bool:
        return any(finding.severity is not None for finding in self.listed)

    def report(self, *, review: bool) -> Report:
        stated = status_of(self.verdict)
        if stated == "ERROR" and not self.indexed and not self.listed:
            return Report("ERROR", None, self._summary())
        if self.indexed is None and (data := self.data(review=review)):
            return Report(data.status, data.findings, self._summary() or data.summary)
        findings = self._findings()
        if findings is None:
            known = stated or ("CLEAN" if wording.says_nothing_serious(self.prose) else None)
            return Report(known, None, self._summary())
        return report_of(findings, self._summary())

    def data(self, *, review: bool) -> Report | None:
        """Front matter outranks the prose. Ranked prose outranks a fence, which may be quoted code."""
        if header := next(embedded_reports([self.front_matter], review=review), None):
            if header.findings:
                return replace(header, findings=tuple(with_details(header.findings, self.scan.entries)))
            return None if self.listed else header
        if self.is_ranked:
            return None
        found = [*embedded_reports([self.prose], review=review), *embedded_reports(self.blocks, review=False)]
        is_announced = self.listed and not all(entry.presumed for entry in self.scan.entries)
        return found[-1] if found and (found[-1].findings or not is_announced) else None

    def _findings(self) -> list[Finding] | None:
        if self.indexed is not None:
            return self.indexed
        if self.scan.uncountable_tier or len(self.listed) < 2 * self.scan.bundles:
            return None  # some findings were only described, or named together
        return self.listed or ([] if self.says_clean else None)

    def _standing(self, entries: list[Entry]) -> list[Entry]:
        """A report that comes out clean lists what it checked. There, an unranked list must find fault to count."""
        if all(entry.presumed for entry in entries) and self._has_said_none:
            return []
        if not entries or not all(entry.aside for entry in entries) or not (self._finds_nothing or self._approves):
            return entries
        conclusions = [node.text for node in self.scan.remarks[-2:] if node.role == "recap"]
        if wording.says_clean(plain("\n".join(conclusions))):
            return []
        is_unmarked = entries[0].presumed and not is_numbered(entries[0].node)
        if (entries[0].presumed and entries[0].recap) or (is_unmarked and self._finds_nothing):
            return []
        signs = [signs_of_fault(entry.node, entry.finding.title) for entry in entries]
        is_titled = entries[0].node.kind == "lead" and not is_numbered(entries[0].node)
        if self._finds_nothing and (entries[0].presumed or entries[0].recap or is_titled):
            return entries if sum(signs) > len(entries) + self.scan.not_findings else []
        if not is_unmarked and 2 * signs.count(0) <= len(entries):
            return entries
        return [entry for entry, count in zip(entries, signs, strict=True) if count == 2]

    @cached_property
    def says_clean(self) -> bool:
        if status_of(self.verdict) == "NEEDS_ATTENTION" or wording.says_some(self._summing_up):
            return False
        if self.prose.endswith(":") and not self.blocks:
            return False  # it was about to go on
        is_empty = self._has_empty_tiers or (self.scan.empty_sections and self.lists_findings)
        is_doubtful = self.scan.uncountable or self.scan.entries or wording.names_defect(self._summing_up)
        all_passed = self.scan.not_findings and not is_doubtful
        if is_empty or all_passed or self._finds_nothing or self._approves:
            return True
        return not is_doubtful and only_speaks_well(self.prose)

    @property
    def _has_said_none(self) -> bool:
        """In the places where it would have listed its findings."""
        return self._has_empty_tiers or (self.scan.empty_sections > 1 and self.lists_findings and self._approves)

    @property
    def _has_empty_tiers(self) -> bool:
        tiers = {section.rank for section in self.sections if section.role == "tier"}
        return self.scan.empty_sections >= len(tiers) > 1

    @cached_property
    def _finds_nothing(self) -> bool:
        is_bare_none = self.prose.strip("(*.)").lower() == "none"
        return is_bare_none or wording.says_clean(self._summing_up)

    @cached_property
    def _approves(self) -> bool:
        return status_of(self.verdict) == "CLEAN" or wording.approves(self._summing_up)

    @cached_property
    def _summing_up(self) -> str:
        """The lines that speak for the whole report. "No issues" under one of several topics does not."""
        remarks = [node.text for node in self.scan.remarks if not _NARRATION.match(node.text)]
        if not self.scan.entries:
            remarks.append(self.prose.rpartition("\n")[2])  # the last word, even if it stands in a passed check
        local = set(_under_topics(self.root)) - set(remarks[-1:])
        remarks = [text for text in remarks if text not in local]
        edges = remarks[:_EDGE_REMARKS] + remarks[_EDGE_REMARKS:][-_EDGE_REMARKS:]
        return plain("\n".join(edges)).replace("’", "'")

    @cached_property
    def sections(self) -> list[Section]:
        return [node.section for node in self.root.walk() if node.section]

    @property
    def has_index(self) -> bool:
        return "index" in self.prose.lower() and any(section.role == "index" for section in self.sections)

    @property
    def lists_findings(self) -> bool:
        return any(section.role == "findings" for section in self.sections)

    def _summary(self) -> str:
        for node in self.root.walk():
            if node.section and node.section.name.endswith("summary"):
                paragraphs = [child.text for child in node.children[:1] if child.kind in ("text", "lead")]
                if text := node.rest or "".join(paragraphs):
                    return one_line(re.split(r"(?<=[a-z)`]{2}[.!?]) (?=[A-Z])", plain(text), maxsplit=1)[0])
        return ""


def _under_topics(holder: Node) -> list[str]:
    topics = [node for node in holder.children if node.kind == "heading" and not node.section]
    if len(topics) > 1:
        return [node.text for topic in topics for node in (topic, *topic.walk())]
    return [text for node in holder.children if node.kind == "heading" for text in _under_topics(node)]
