"""Reads what review agents write. Nothing here needs Django; docs/reports.md says what is read.

A text becomes a tree (`outline`). `entries` collects what may be findings, without those that the reviewer clears or
takes back (`stance`), and `index`, else `selection`, picks the one list to count. `document` weighs that list against
embedded JSON or YAML and against how the report sums itself up (`wording`). `folders` reads each file of a review.
"""

from evidence.reports.folders import AgentResult, FolderReading, author_of, read_folders
from evidence.reports.output_folders import named_folders
from evidence.reports.reading import read_final_message, read_findings_data, read_report
from evidence.reports.results import Finding, Report

__all__ = [
    "AgentResult",
    "Finding",
    "FolderReading",
    "Report",
    "author_of",
    "named_folders",
    "read_final_message",
    "read_findings_data",
    "read_folders",
    "read_report",
]
