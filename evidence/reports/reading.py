"""Chooses how to read a report or a final message."""

import re

from evidence.reports.results import Finding, Report, report_of

_ENTRY = re.compile(r"^[-*| \[]*P([0-3])\b(.*)", re.M)


def read_report(text: str) -> Report:
    return read_final_message(text) or Report(None, None)


def read_final_message(text: str) -> Report | None:
    index = text.partition("Findings Index\n")[2].partition("\n#")[0]
    found = [Finding(int(m[1]), m[2].strip("|] ").rpartition("|")[2].strip()) for m in _ENTRY.finditer(index)]
    return report_of(found) if found else None
