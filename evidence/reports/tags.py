"""Reads one line as a finding: its severity, its id and its title."""

import re
from dataclasses import dataclass
from functools import lru_cache

from evidence.reports.locations import is_place
from evidence.reports.severity import EMOJI, WORD, mentions_severity, rank_of, word_rank

_STANDARD = r"UTF|SHA|RFC|ISO|CVE|CWE|MD5|HTTP|TLS"
_ID = f"(?!{_STANDARD})" + r"(?:[A-Z][A-Z0-9]{0,11}(?:-[A-Z]{1,8}){0,2}[-.]?\d{1,4}(?:[.-]\d{1,3})?[a-z]?)"
_IS_ID = re.compile(_ID)
_RANKED_ID = re.compile(r"(?:[a-z]{1,8}-)?(p[0-4])[-.][a-z]{0,6}-?\d+[a-z]?|([a-z-]+|p[0-4])[-.]?\d+")
_IS_TAG = re.compile(
    rf"(?:\[x\])?[\W_]*(?:(?:severity|priority|sev)[\W_]+)?(?P<word>{WORD}(?:[ /,-]{{1,3}}{WORD})?)"
    r"(?:[ -](?:severity|priority|impact|risk|issue|finding|bug|gap))?(?: #?\d{1,3}|(?:,| ?/)[^.]{1,40}"
    r"| ?\([^()]{0,60}\))?[\W_]*"
)
_NUMBER = re.compile(
    r"(?:(?:finding|issue|bug|problem|concern|candidate) ?#?\d{0,3}|#?\d{1,3}(?:\.\d{1,3})?[a-z]?)", re.I
)
# What ends a tag: a bracket, emphasis, or punctuation with a space.
_SEPARATOR = re.compile(r"\*+|[\[\]()`·•—–]|[:.,;](?![^ *])| (?:--?|/) ")
_UNSEPARATED = re.compile(
    rf"({_ID}|\d{{1,3}}\.\d{{1,3}}|(?:MUST |SHOULD )?[A-Z][A-Z_-]+(?! [A-Z]{{4}})) +(?=[A-Z`\"\[(*]|\S+\.\w+:\d)"
    r"|(P[0-3](?:-\d+)?) +(?!(?:issues?|findings?|items?|fixes|tasks?|features?|work"
    r"|and|or|to|is|are|was|were|because|if|means)\b)(?=\w)"
)
_DECORATION = re.compile(r"[^\w`\"'./$<@~\ue000]*(?:\.(?=[ *])[^\w`\"'./$<@~\ue000]*)?")
_STATED = re.compile(
    r"(?:[Ss]everity|SEVERITY|[Pp]riority|PRIORITY)\**[:=][* `\[]*[^\w\s]{0,2} ?((?i:must |should )?[\w-]+)"
    r"|\. (\w+) [Ss]everity\.|[)*`] [—–-]{1,2} (\w+)\.(?= )"
)
_BRACKETED = re.compile(r"(?<!\w)[\[(]([^\[\]()]{2,50})[\])](?!\()|\*\*([^*]{2,20})\*\*")
_PASSING_REMARK = re.compile(r"(?i:^optional|^non.?blocking)|^[a-z]+(?:,| risk)|^[A-Za-z]+ #?\d+$")
_AMONG_OTHERS = re.compile(
    r"(?:^|[,;] )(P[0-3]|CRITICAL|HIGH|MEDIUM|LOW|(?i:critical|important|major|minor|nit))(?:$|[,;] | [—–-] )"
)
_LAST_PART = re.compile(r"(?: [—–·-]{1,2} |: )([^—–·:]{2,40})$")
_LETTER = re.compile(r"[^\W\d_]")
_MAY_BE_NUMBERED = re.compile(r"\D{0,23}\d|\W*(?:Finding|Issue|Bug|Candidate)")
_UNOPENED = re.compile(r"[^(\[`)\]]*([)\]])")
_BREAK = re.compile(r" [—–-]{1,2} |: ")
_CELL = re.compile(r"(?:\\\||`[^`]{0,200}`|[^|])+|(?<=\|)(?=\|)")
_QUOTED = re.compile(r'`[^`]*`|"[^"]*"')
_LONGEST_QUOTED_TAG = 13
_FIELD = re.compile(
    r"[\W_]{0,6}+(severity|priority|criticality|(?:file|location|line|path)s?(?:\(s\))?|file:line|file and location"
    r"|where|issue|problem"
    r"|(?:issue )?description|title|finding|(?:user )?impact|evidence|why(?: [\w' ]{1,24})?|what(?:'s wrong)?|risk"
    r"|(?:suggested |recommended |proposed )?(?:fix(?:\** \([^()]*\))?|change|test)|how to fix|recommendation"
    r"|suggestion|remediation|rationale"
    r"|reason|confidence|category|dimension|current(?: state)?|example|hidden errors|status|details?"
    r"|one.line summary|scenario|code|rule|effort|comment|cost|failure.scenario|exploit scenario)\**(?::\**|$)\s*"
)
# `Severity: high | Title: Lost write` is a whole finding.
_TITLE_CELL = re.compile(r"\| \**title\**:", re.I)
_LITERAL_STARS = re.compile(r"`[^`]*`|\*\*(?:(?=kw\w*\b(?!\*\*))|(?<=\s..)(?=[\s/])|(?<=[\w/]..)(?=\d|/\*))")
# Stands for a `**` that is no emphasis, until `plain` puts it back.
_STARS = "\ue000"
_FIXED = re.compile(r"(?:fixed|resolved|addressed|withdrawn|retracted|false positive)")
_SETTLED = re.compile(
    rf"(?:[\n—–:(\[|✅✓→*]|-(?<= -))[ *]{{0,8}}(?:now |fully |verified |confirmed )?{_FIXED.pattern}"
    rf"(?:[ *]*(?:$|[—–:.,;)\]|✅✓(]|- )|\*\*| (?:in|by) )"
)


@dataclass(frozen=True, slots=True)
class Headline:
    rank: int | None
    label: str
    title: str


@lru_cache(maxsize=2048)
def field_of(text: str) -> tuple[str, str] | None:
    """The name and value of a line such as `**File:** auth.py`, which is part of a finding."""
    match = _FIELD.match(text[:160].lower())
    return (match[1], text[match.end() :]) if match and not _TITLE_CELL.search(text) else None


def is_settled(text: str) -> bool:
    opening = text[:300].lower()
    return opening.startswith(("~~", "[x]")) or bool(_FIXED.search(opening) and _SETTLED.search(f"\n{opening}"))


def has_words(text: str) -> bool:
    return bool(_LETTER.search(text))


def protect(text: str) -> str:
    """Keeps `**kwargs`, globs and code spans from being read as bold."""
    if "**" not in text:
        return text
    text = _LITERAL_STARS.sub(lambda match: match[0].replace("**", _STARS), text)
    is_unpaired = text.count("**") % 2
    return re.sub(r"(?<=[\s(])\*\*(?=[a-z_]\w*+(?!\*))", _STARS, text, count=1) if is_unpaired else text


def plain(text: str) -> str:
    return text.replace("**", "").replace(_STARS, "**").replace("\\|", "|").strip()


def cells_of(text: str) -> list[str]:
    return [cell.strip() for cell in _CELL.findall(text)]


def tag_rank(text: str) -> int | None:
    """The rank of a text that is a severity and nothing else."""
    if not text.startswith(('"', "“")) and (match := _IS_TAG.fullmatch(text[:100].lower())):
        return rank_of(text[match.start("word") :])
    return EMOJI.get(text.strip("* \ufe0f"))


def id_of(text: str) -> str:
    word = text.strip("*`[]_:. ").removeprefix("Finding ")
    if " " in word or word.isalpha() or (len(word) == 2 and word[0] == "P"):
        return ""
    return word if _IS_ID.fullmatch(word) or id_rank(word) is not None else ""


def id_rank(label: str) -> int | None:
    match = _RANKED_ID.fullmatch(label.lower())
    return word_rank(match[1] or match[2]) if match else None


@lru_cache(maxsize=2048)
def read_headline(text: str) -> Headline:
    if not mentions_severity(text):
        _, label, rest = _leading_tags(text) if _MAY_BE_NUMBERED.match(text) else (None, "", text)
        return Headline(None, label, _title(text, rest))
    if "|" in text and len(cells := cells_of(text)) > 1 and (line := read_cells(cells)).rank is not None:
        return line
    rank, label, rest = _leading_tags(text)
    if rank is None:
        rank = id_rank(label)
    if rank is None:
        rank, rest = _later_tag(rest)
    return Headline(rank, label, _title(text, rest))


def read_cells(cells: list[str]) -> Headline:
    """Fields without a header. The usual order is severity, id, quoted section and title."""
    label = next(filter(None, map(id_of, cells[:3])), "")
    ranks = (rank for cell in cells if (rank := tag_rank(cell)) is not None and not id_of(cell))
    rank = next(ranks, id_rank(label))
    if rank is None and not (opening := _leading_tags(cells[0]))[2]:
        rank, label, cells = id_rank(opening[1]) if opening[0] is None else opening[0], opening[1], cells[1:]
    words = [cell for cell in cells if has_words(cell) and tag_rank(cell) is None and not id_of(cell)]
    words = [cell for cell in words if not is_place(cell)] or words or [""]
    titles = words[1:] if len(words) > 1 and words[0][0] in '"“' else words
    return Headline(rank, label, plain(titles[0] if titles is not words else max(words[:3], key=len)))


def _leading_tags(text: str) -> tuple[int | None, str, str]:
    """Takes severities, ids and numbers off the front of a line."""
    rank, label, rest = None, "", text
    for _ in range(6):
        start = _undecorated(rest).removeprefix("`")
        end = _SEPARATOR.search(start, 0, 100)
        part, after = (start[: end.start()].strip(), start[end.end() :]) if end else (start, "")
        if not _is_marker(part):
            word = _UNSEPARATED.match(start)
            if not word or not _is_marker(word[0].strip()):
                break
            part, after = word[0].strip(), start[word.end() :]
        if end and end[0] in (",", ";") and not part.isupper() and not text.startswith("**"):
            break
        label = label or id_of(part)
        if not id_of(part) and (re.fullmatch(r"P\d", part) or (rank is None and id_rank(label) is None)):
            rank = tag_rank(part)
        rest = after
    return rank, label, rest


def _is_marker(part: str) -> bool:
    return bool(id_of(part) or _NUMBER.fullmatch(part) or tag_rank(part) is not None)


def _undecorated(text: str) -> str:
    return text if text[:1].isalnum() else _DECORATION.sub("", text, count=1)


def _later_tag(text: str) -> tuple[int | None, str]:
    """A severity after the title's start: `Title (P1)`, `auth.py:4 — blocker — title`, `Title. Severity: high`."""
    prose = _QUOTED.sub(_blanked, text)
    for match in (*_STATED.finditer(prose), *_BRACKETED.finditer(prose[:300]), *_LAST_PART.finditer(prose[:200])):
        word = match[match.lastindex or 0]
        rank = id_rank(word) if id_of(word) else tag_rank(word)
        if rank is None and match.re is _BRACKETED and (among := _AMONG_OTHERS.search(word)):
            rank = rank_of(among[1])
        is_information = word.lstrip("*_").startswith(("IMP", "INFO", "Info"))
        if rank is not None and (rank >= 0 or is_information) and _is_emphatic(match, word):
            return rank, text[: match.start()].rstrip(" ([—–-") + text[match.end() :].lstrip(")]")
    end = _BREAK.search(text)
    if end and is_place(text[: end.start()]):
        rank, _, rest = _leading_tags(text[end.end() :])
        return rank, text if rank is None else rest
    return None, text


def _blanked(quote: re.Match[str]) -> str:
    return "_" * len(quote[0]) if len(quote[0]) > _LONGEST_QUOTED_TAG else quote[0]


def _is_emphatic(match: re.Match[str], word: str) -> bool:
    """`(optional)`, `Confidence: high` and a bold word in mid-sentence are not severities."""
    before = match.string[: match.start()]
    if re.search(r"(?:confidence|effort|likelihood|(?:complexity|impact|risk|cost)\**(?=:|$))\W*$", before[-24:], re.I):
        return match.re is _STATED
    if match[0].startswith("**") and re.search(r"[a-z] $", before[-2:]):
        return False
    return not _PASSING_REMARK.search(word) and (match[0][0] != ":" or word.isupper())


def _title(line: str, rest: str) -> str:
    """The bold lead of a line if it has one, since an explanation often follows it."""
    place, *after = _BREAK.split(rest, maxsplit=1)
    rest = _undecorated(after[0] if after and after[0].startswith("**") and is_place(place) else rest)
    lead, closed, _ = rest.partition("**")
    opened = line[: line.find(lead)].count("**") % 2
    title = plain(lead if closed and opened and len(lead.split()) > 1 and not is_place(lead) else rest)
    parts = _BREAK.split(title, maxsplit=1)
    title = (parts[-1] if is_place(parts[0]) else title).rstrip(":. ")
    unopened = _UNOPENED.match(title)  # its opening bracket was taken for decoration
    return ("(" if unopened[1] == ")" else "[") + title if unopened else title
