"""Reads what review agents write. Nothing here needs Django; docs/reports.md says what is read.

A text becomes blocks (`markdown`), and those a tree (`outline`). `entries` collects the findings that it declares,
and `structured` those given as data. `reading` picks the list that counts. `folders` reads a review's files.
"""

from evidence.findings import Finding, Report
from evidence.reports.folders import read_folders
from evidence.reports.reading import read_final_message, read_report
from evidence.reports.structured import read_findings_data

__all__ = ["Finding", "Report", "read_final_message", "read_findings_data", "read_folders", "read_report"]
