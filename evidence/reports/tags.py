"""Reads one line as a finding's headline: its severity, its id and its title."""

import re
from functools import lru_cache
from typing import NamedTuple

from evidence.findings import is_place

NOT_A_FINDING = -1
UNRANKED = 4
SEVERITIES = (0, 1, 2, 3)

# The words that reviewers rank findings with.
_WORDS = {
    0: "p0|critical|crit|blocker|blocking|showstopper",
    1: "p1|important|high|major|warning|warn|serious|severe|significant|should fix|must fix|should address"
    "|must address|高",
    2: "p2|medium|med|moderate|中",
    3: "p3|p4|minor|low|suggestion|nit|nitpick|trivial|cosmetic|nice to have|non blocking|optional|低",
    UNRANKED: "needs attention|needs changes|pre existing",
    NOT_A_FINDING: "imp|improvement|info|informational|note|observation|question|yagni|safe|ok|pass|praise|positive",
}
_RANKS = {word: rank for rank, words in _WORDS.items() for word in words.split("|")}
WORD = "(?:{})".format("|".join(word.replace(" ", "[ _-]?") for word in sorted(_RANKS, key=len, reverse=True)))
EMOJI = {"🔴": 0, "🚨": 0, "⛔": 0, "🛑": 0, "🟠": 1, "🟡": 2, "🔵": 3, "🟢": 3}

_BY_LETTERS = {word.replace(" ", ""): rank for word, rank in _RANKS.items()}
_FIRST_WORD = re.compile(rf"[\W_]*(?:very )?({WORD})s?(?![a-z0-9])(?:\W{{1,4}}(p[0-4])\b)?")

_STANDARDS = "UTF|SHA|RFC|ISO|CVE|CWE|MD5|HTTP|TLS"
_ID = rf"(?!{_STANDARDS}|P\d\b(?![-.]\w))[A-Z][A-Z\d]{{0,11}}(?:-[A-Z\d]{{1,8}}){{0,2}}[-.]?\d[a-z]?(?:\.\d+)?"
_TAG = (
    rf"(?i:(?:(?:severity|priority)\W{{1,4}})?(?P<tag>(?:very )?{WORD})(?:[ /-]{{1,3}}{WORD})?"
    r"(?:[ -](?:severity|priority|impact|risk|issue|finding|bug|gap|importance))?(?: #?\d{1,3}|(?<![ -~])-\d)?"
    r"(?: ?\([^()]{0,60}\))?)"
)
_NAMED = (
    r"(?i:finding|issue|bug|problem|concern|candidate|gap|defect|violation|問題|问题|發現|发现|発見|指摘)"
    r"(?: ?#?\d{1,3}(?:\.\d{1,2})?| [A-Z]{1,2}-?\d{0,3})?"
)
_NUMBER = r"#?\d{1,3}(?:\.\d{1,3})?[a-z]?|[A-Z](?=[.)] )"
# A marker ends at a bracket, emphasis or punctuation. Codes and capitals need only a space.
_END = r"(?=[*_`\])]|[:.;](?![^ *])|[：【】]|$| ?[—–·|\[(]| --? )"
_MARKER = re.compile(
    r"(?:\[[x ]\]|[^\w`\"'<$]|_(?=_?P\d)|`(?=P\d|[A-Z]+`))*+"
    rf"(?:{_TAG}(?:{_END}|(?<=[A-Z\d])(?= (?![A-Z]{{4}})|,))|(?P<id>{_ID})(?:{_END}|(?= [^a-z])|(?<=P\d-\d))"
    rf"|(?P<named>{_NAMED}){_END}|(?P<number>{_NUMBER}){_END})"
    r"(?:(?:, | [—–-] |/)[^\[\]()]{1,40}(?=[\])]))?(?:[\])】:：.,;]|[`_]+(?!\w))*"
)
# After the title's start, a tag stands in brackets, after a dash or in a field.
_BRACKETED = re.compile(
    rf"[\[(](?<!\w.)(?:[^\[\]():]{{1,40}}[,;] )??\**{_TAG}\**"
    r"(?:(?:[,;]| [—–/-]{1,2}) ?[^\[\]()]{1,60})?[\])](?!\()"
)
_SET_OFF = re.compile(
    r"(?:(?: [—–·-]{1,2}|[^\x00-\x7f]:|:(?= [A-Z]{3})) |(?i:severity|priority)\**[:=] ?)"
    rf"[*`]*{_TAG}[*`]*(?=$|\.(?!\w)|[,)（]| [—–·(|/-])"
)
_RANKED_ID = re.compile(r"(?:[a-z]{1,8}-)?(p[0-4])[-.].+|([a-z-]+?)[-.]?\d+")
_FIELD = re.compile(
    r"[\W_]{0,6}+(severity|priority|criticality|(?:file|location|line|path)s?(?:\(s\))?|file:line|where|issue|problem"
    r"|(?:issue )?description|title|finding|(?:user )?impact|evidence|why(?: [\w' ]{1,24})?|what(?:'s wrong)?|risk"
    r"|(?:suggested |recommended |proposed )?(?:fix|change|action)|how to fix|recommendation|suggestion|remediation"
    r"|rationale|reason|confidence|category|current(?: state)?|example|status|verdict|details?|defect|scenario|cost"
    r"|(?-i:summary|failure.scenario))"
    r"\**(?::\**|$)\s*(?!.*\| \**title\**:)",
    re.I,
)
# Its group is what only looks like bold, and stays.
_BOLD = re.compile(r"(?=[`*])(?:(`[^`]*`|\*\*kw\w*|(?<=[\w/])\*\*(?=\d|/\*))|\*\*)")
_CELL = re.compile(r"(?:`[^`]{0,200}`|[^|｜])+")
_BREAK = re.compile(r" [—–-]{1,2} |: ")
_BEFORE_TITLE = re.compile(r"^(?:[\s:—–·|]|-+ |\*\*(?!kw)|[^\x00-\x7f\w“「])+")


class Headline(NamedTuple):
    rank: int | None
    label: str
    title: str
    is_numbered: bool = False
    is_named: bool = False  # it calls itself a finding, as "Issue 2:" does


@lru_cache(maxsize=256)
def plain(text: str) -> str:
    """Without bold. `**kwargs`, globs and code spans stay."""
    return ("".join(filter(None, _BOLD.split(text))) if "**" in text else text).strip()


@lru_cache(maxsize=2048)
def field_of(text: str) -> tuple[str, str] | None:
    """The name and value of a line such as `**File:** auth.py`, which is part of a finding."""
    match = _FIELD.match(text[:300])
    return (match[1].lower(), text[match.end() :]) if match else None


def rank_of(value: str) -> int | None:
    """The rank that a severity starts with. A P code wins over a word, and a word over its gloss or colour."""
    if word := _FIRST_WORD.match(value[:80].lower()):
        return _BY_LETTERS[re.sub("[ _-]", "", word[2] or word[1])]
    return EMOJI.get(value.lstrip("* ")[:1])


def id_rank(label: str) -> int | None:
    match = _RANKED_ID.fullmatch(label.lower())
    word = match and (match[1] or match[2])
    return rank_of(word) if word and re.fullmatch(WORD, word) else None


@lru_cache(maxsize=2048)
def read_headline(text: str) -> Headline:
    cells = _CELL.findall(text.replace("\\|", "|")) if "|" in text or "｜" in text else []
    if len(cells) > 1 and (line := read_cells(cells)).rank is not None:
        return line
    rank, label, start, kinds = None, "", 0, set[str | None]()
    while len(kinds) < 4 and (marker := _MARKER.match(text, start)) and marker.lastgroup not in kinds - {"tag"}:
        if marker["tag"] and (rank is None or marker["tag"][1:].isdigit()):
            rank = rank_of(text[marker.start("tag") :])
        label, start = label or marker["id"] or "", marker.end()
        kinds.add(marker.lastgroup)
    rank, rest = rank if id_rank(label) is None else id_rank(label), text[start:]
    if rank is None and (later := _BRACKETED.search(rest[:400]) or _SET_OFF.search(rest[:400])):
        word = later["tag"]
        if word != "optional" and "#" not in later[0] and (rank_of(word) != NOT_A_FINDING or word[0].isupper()):
            rank, rest = rank_of(word), rest[: later.start()].rstrip() + rest[later.end() :]
    title = _title(rest, is_bold=text[:start].count("**") % 2 == 1)
    return Headline(rank, label, title, bool(kinds & {"id", "number", "named"}), "named" in kinds)


def read_cells(cells: list[str]) -> Headline:
    """Fields without a header. The usual order is severity, id, quoted section and title."""
    rank, label, words = None, "", []
    for cell in (re.sub(r"(?i)^(?:id|title): |^<b>(\w+)</b>$", r"\1", cell.strip()) for cell in cells):
        marks = read_headline(cell.replace("|", "/").replace("｜", "/"))
        if marks.title and re.search(r"[^\W\d]", cell):
            words.append(plain(cell))
        elif not marks.label or rank is None:
            rank = EMOJI.get(cell.strip("* \ufe0f"), marks.rank) if rank is None or label else rank
        label = label or ("" if marks.title else marks.label)
    words = [cell for cell in words if not is_place(cell)] or words or [""]
    is_after_section = len(words) > 1 and words[0][0] in '"“'
    return Headline(rank, label, words[1] if is_after_section else max(words[:3], key=len))


def _title(rest: str, *, is_bold: bool) -> str:
    """The bold lead of a line if it has one, since an explanation often follows it. A place is left out."""
    opening = _BEFORE_TITLE.match(rest)
    is_bold ^= bool(opening and opening[0].count("**") % 2)
    rest = rest[opening.end() :] if opening else rest
    closing = next((stars for stars in _BOLD.finditer(rest) if not stars[1]), None) if is_bold else None
    if closing and " " in (lead := rest[: closing.start()].strip()) and not is_place(lead):
        rest, closing = lead, None
    place, *after = _BREAK.split(rest, maxsplit=1)
    if after and "." in place and is_place(place):
        return _title(after[0], is_bold=False)
    return plain(rest).rstrip(":. ")
