"""What a review comes to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from signals.base.text import printable

MAX_FINDINGS = 1000
MAX_REPORT_BYTES = 1024 * 1024
MAX_TITLE_LENGTH = 500
MAX_DETAIL_LENGTH = 1000
_LONG_TITLE = 160

Status = Literal["CLEAN", "NEEDS_ATTENTION", "ERROR"]
STATUSES = get_args(Status)


@dataclass(frozen=True)
class Finding:
    severity: int | None  # 0 to 3; None is unranked
    title: str
    label: str = ""
    file: str = ""
    line: int | None = None
    convergence: int | None = None
    # The reviewer's own explanation, without code blocks. It is no part of what makes two findings equal.
    detail: str = field(default="", compare=False)


@dataclass(frozen=True)
class Report:
    status: Status | None
    findings: tuple[Finding, ...] | None  # None: the counts are unknown
    summary: str = ""
    count: int | None = None  # of findings that a verdict file gives only the number of


def one_line(text: str) -> str:
    return printable(text, MAX_TITLE_LENGTH)


def titled(title: str, explanation: str) -> tuple[str, str]:
    """A finding's title and detail. A long title ends at its first sentence, and no words are lost by that."""
    if len(title) > _LONG_TITLE:
        first, *rest = re.split(r"(?<=[\w)`]{3})(?<!etc)\. (?=[A-Z`])", title[: 8 * MAX_DETAIL_LENGTH], maxsplit=1)
        overflow = title if len(first) > MAX_TITLE_LENGTH else "".join(rest)
        title, explanation = first, f"{overflow} {explanation}"
    without_code = " ".join(explanation.split("```")[::2])
    return one_line(title), printable(without_code, MAX_DETAIL_LENGTH)


def report_of(findings: Sequence[Finding], summary: str = "") -> Report:
    """The status follows the severities, because reports' own verdict lines often contradict them."""
    worst = min(findings, key=_rank, default=None)
    status: Status = "NEEDS_ATTENTION" if worst and _rank(worst) < 2 else "CLEAN"
    counted = tuple(findings) if len(findings) <= MAX_FINDINGS else None
    return Report(status, counted, one_line(summary or (worst.title if worst else "")))


def _rank(finding: Finding) -> float:
    return 1.5 if finding.severity is None else finding.severity
