"""What a review comes to: its findings, and the file and line that each is about."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, get_args

from signals.base.text import printable

MAX_FINDINGS = 1000
MAX_REPORT_BYTES = 1024 * 1024
MAX_TITLE_LENGTH = 500
MAX_DETAIL_LENGTH = 1000
_LONG_TITLE = 160

Status = Literal["CLEAN", "NEEDS_ATTENTION", "ERROR"]
STATUSES = get_args(Status)

_LINE = (
    r"(?::L?|#L|[`*]*[,:]? [(*]*(?:at |on |around )?[Ll]ines?[*:]* ~?|`:| L)(?P<line>\d{1,7})(?:[-–,:]L?\d{1,7}){0,9}"
)
_ENDING = re.compile(rf"(?P<ending>\.[A-Za-z][A-Za-z0-9]{{0,9}}|Makefile|Dockerfile)(?![\w(/]|\.\w)(?:{_LINE})?")
# A path is read backwards from its ending. Brackets belong to it only in pairs, as in `app/(shop)/[id].tsx`.
_PATH_BACKWARDS = re.compile(r"(?:[\w./\\@$+-]|(?<=[/\\])\)[\w.-]+\(|\]{1,2}[\w.-]+\[{1,2}(?![^/\\\s`]))*")
_LINK_TO_A_FILE = re.compile(r"//[^/]+/.*?/blob/[^/]+/")
# Without a line number, only a known ending tells `auth.py` from `os.path`.
_KNOWN_ENDING = re.compile(
    r"\.(?:bash|bats|c|cc|cfg|cpp|cs|css|dart|erb|exs?|go|h|hpp|html|ini|java|jsx?|json|kts?|lua|mdx?|mjs|php|proto|py"
    r"|rb|rs|scala|scss|sh|sql|svelte|swift|tf|toml|tsx?|txt|vue|xml|ya?ml)|\w+file"
)
_BARE_LINE = re.compile(r"[Ll](?<!\w.)(?:ines?\W{1,6}|(?<=L))(\d{1,7})\b")
_WORD = re.compile(r"[^\W\d_]{3}")
_OPENS_WITH_WORD = re.compile(r"\W*+[A-Za-z]{3,}+(?<!Makefile)(?<!Dockerfile)[`*:]* ")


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


@lru_cache(maxsize=1024)
def locate(text: str) -> tuple[str, int | None]:
    """The first `file:line` in the text, else the first file."""
    first = ""
    for _, _, file, line in _places(text[:1000]):
        if line:
            return file, line
        first = first or file
    return first, None


def bare_line(text: str) -> int | None:
    """The number of `line 12`, which stands apart from its file."""
    match = _BARE_LINE.search(text)
    return int(match[1]) or None if match else None


def without_places(text: str) -> str:
    kept, position = [], 0
    for start, end, _, _ in _places(text):
        kept.append(text[position:start])
        position = end
    return " ".join([*kept, text[position:]])


def is_place(text: str) -> bool:
    """Whether the text names a file and says nothing else."""
    if len(text) >= 300 or _OPENS_WITH_WORD.match(text):
        return False
    return bool(locate(text)[0]) and not _WORD.search(without_places(text))


def _places(text: str) -> Iterator[tuple[int, int, str, int | None]]:
    """Where each place starts and ends in the text, with its file and line."""
    for match in _ENDING.finditer(text) if "." in text or "file" in text else ():
        if not (match["line"] or _KNOWN_ENDING.fullmatch(match["ending"])):
            continue
        before = _PATH_BACKWARDS.match(text[max(match.start() - 200, 0) : match.start()][::-1])
        stem = before[0][::-1] if before else ""
        path = _LINK_TO_A_FILE.sub("", stem.replace("\\", "/")).removeprefix("./") + match["ending"]
        if (stem or path[0] != ".") and not path.startswith("//"):
            yield match.start() - len(stem), match.end(), path, int(match["line"] or 0) or None
