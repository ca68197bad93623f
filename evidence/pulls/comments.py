"""Reads a bot's text as findings, by its row of the table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from textwrap import dedent

from evidence.findings import Finding
from evidence.pulls.bots import Bot
from evidence.reports.reading import read_passage
from evidence.reports.tags import SEVERITIES, rank_of

MAX_BODY = 65_536  # GitHub's own limit

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*$")
_SPAN = r"`[^`\n]*`"
_FOLD_OR_COMMENT = re.compile(rf"{_SPAN}|(<details\b)|(</details>)|(<!--.*?(?:-->|\Z))", re.S)
_TAGS = "a|b|blockquote|br|code|div|em|h[1-6]|i|img|p|picture|source|span|strong|sub|summary|sup"
_DECORATION = re.compile(rf"({_SPAN})|!\[[^\[\]\n]*\]\([^()\n]*\)|</?(?:{_TAGS})(?:\s[^<>]*)?/?>")


def search(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text, re.M) if pattern else None


def plain_words(body: str) -> str:
    """Without code blocks, HTML comments and folds, which may be nested."""
    text = "\n".join(_outside_fences(body))
    kept, depth, start = [], 0, 0
    for found in _FOLD_OR_COMMENT.finditer(text):
        if found.lastindex is None:
            continue  # a code span may speak of these tags
        if not depth:
            kept.append(text[start : found.start()])
        opens, closes, _ = found.groups()
        depth, start = max(depth + bool(opens) - bool(closes), 0), found.end()
    return "".join([*kept, "" if depth else text[start:]]).strip()


def read_comment(bot: Bot, body: str) -> Finding:
    """A comment that is known to be one finding."""
    text = plain_words(body)
    severity = None
    if tag := search(bot.severity, text):
        severity = bot.severities.get(tag[1].lower(), rank_of(tag[1]))
        text = text[: tag.start()] + text[tag.end() :]
    finding = read_passage(own_words(bot, text))
    return replace(finding, severity=severity if severity in SEVERITIES else finding.severity, label="")


def folded_findings(bot: Bot, body: str) -> Iterator[Finding]:
    """Those that a review's body or an ordinary comment holds. Each runs to the next, or to the end of its fold."""
    entries: list[tuple[dict[str, str], list[str]]] = []
    depth, fold_depth, entry_depth, file = 0, None if bot.fold else 0, None, ""
    unquoted = re.sub(r"(?m)^(> ?)+", "", body[:MAX_BODY]) if bot.entry else ""
    for line in _outside_fences(unquoted.replace("</details><", "</details>\n<")):
        depth += line.count("<details")
        if fold_depth is None:
            fold_depth = depth if "<summary" in line and search(bot.fold, line) else None
        elif entry := search(bot.entry, line):
            entries.append(({"file": file} | entry.groupdict(), [line[entry.end() :]]))
            entry_depth = depth
        elif entry_depth is not None:
            entries[-1][1].append(line)
        elif named := search(bot.fold_file, line):
            file = named["file"]
        depth = max(depth - line.count("</details>"), 0)
        if entry_depth is not None and depth < entry_depth:
            entry_depth = None
        if fold_depth is not None and depth < fold_depth:
            fold_depth = None
    for place, (first, *rest) in entries:
        finding = read_comment(bot, first + "\n" + dedent("\n".join(rest)))
        yield replace(finding, file=place["file"], line=int(place["line"][:9]) if place["line"] else None)


def _outside_fences(body: str) -> Iterator[str]:
    fence = ""
    for line in body[:MAX_BODY].splitlines():
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip(" \t`~") else fence
        elif opening := _FENCE.match(line):
            fence = opening[1]
            yield ""
        else:
            yield line


def own_words(bot: Bot, text: str) -> str:
    """Without what the bot puts round them."""
    text = re.sub(bot.boilerplate, "", text[:MAX_BODY].replace("\r\n", "\n").strip(), flags=re.M)
    return _DECORATION.sub(r"\1", text).strip()
