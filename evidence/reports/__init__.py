"""Reads what review agents write. Nothing here needs Django."""

from evidence.reports.folders import AgentResult, FolderReading, read_folders
from evidence.reports.matching import convergence, same_finding, with_convergence
from evidence.reports.output_folders import named_folders
from evidence.reports.reading import read_final_message, read_report
from evidence.reports.results import Finding, Report

__all__ = [
    "AgentResult",
    "Finding",
    "FolderReading",
    "Report",
    "convergence",
    "named_folders",
    "read_final_message",
    "read_folders",
    "read_report",
    "same_finding",
    "with_convergence",
]
