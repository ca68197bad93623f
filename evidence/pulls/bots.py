"""How each review bot writes, as a table, and how its text is read by that. Any other bot has the defaults."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from textwrap import dedent

from evidence.findings import Finding
from evidence.pulls.answers import Author
from evidence.reports.reading import read_passage
from evidence.reports.tags import SEVERITIES, rank_of

MAX_BODY = 65_536  # GitHub's own limit

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*$")
_SPAN = r"`[^`\n]*`"
_FOLD_OR_COMMENT = re.compile(rf"{_SPAN}|(<details\b)|(</details>)|(<!--.*?(?:-->|\Z))", re.S)
_TAGS = "a|b|blockquote|br|code|div|em|h[1-6]|i|img|p|picture|source|span|strong|sub|summary|sup"
_DECORATION = re.compile(rf"({_SPAN})|!\[[^\[\]\n]*\]\([^()\n]*\)|</?(?:{_TAGS})(?:\s[^<>]*)?/?>")


@dataclass(frozen=True)
class Bot:
    """The texts are regular expressions, in which `^` and `$` match at each line. An empty one matches nothing."""

    login: str  # as GraphQL gives it
    severity: str = r"\A\W{0,4}(P[0-3])\b\W{1,4}"  # its group is the bot's word; the match is no part of the finding
    severities: dict[str, int] = field(default_factory=dict)  # where its words are not the usual ones
    boilerplate: str = ""  # besides folds, HTML comments and images, which always go
    fixed: str = ""  # its own mark, in the comment or in its reply
    clean: str = ""  # an ordinary comment that tells of a pass with no findings
    failed: str = ""  # a review that says that it is none
    approves_by_thumb: bool = False
    reports_in_comments: bool = False  # an ordinary comment may be a whole report
    is_known: bool = True  # it has a row here
    # Findings that it folds into a review's body or an ordinary comment:
    fold: str = ""  # the summary of a fold that holds them; without one they stand in the open
    fold_file: str = ""  # a line that names the file of those that follow
    entry: str = ""  # how each begins, with the groups `file` and `line`

    @property
    def reviewer(self) -> str:
        return f"bot:{self.login}"


BOTS = (
    Bot(
        "cursor",
        severity=r"^\*\*(\w+) Severity\*\*",
        boilerplate=r"(?<=^### )Bug: |^<(p|a|div)\b.*|^<sup>.*",
        failed=r"Bugbot (couldn't|was unable to) run",
    ),
    Bot(
        "copilot-pull-request-reviewer",
        boilerplate=r"\A\[nitpick\]",
        failed=r"Copilot (wasn't able|was unable|encountered an error)",
        fold=r"(?i)suppressed",
        entry=r"^\*\*(?P<file>[^*:\n]+)(:(?P<line>\d+))?\*\*:?\s*(\* )?",
    ),
    Bot(
        "coderabbitai",
        severity=r"\A(?:_[^_\n]*_ \| )*_\W*(Critical|Major|Minor|Trivial)_.*",
        severities={"minor": 2},  # the third of its four
        boilerplate=r"\A_[^_\n]*_( \| _[^_\n]*_)*$|^✅ (Addressed in|Confirmed as addressed).*|^Also applies to:.*",
        fixed=r"^✅ (Addressed in commits? \w+( to \w+)?|Confirmed as addressed)|<review_comment_addressed>",
        clean=r"No actionable comments were generated",
        fold=r"(Nitpick|Outside diff range|Duplicate|Critical|Major|Minor) comments",
        fold_file=r"<summary>(?P<file>[^<]+?)(-\d+-\d+)? \(\d+\)</summary>",
        entry=r"^(Line range hint\s+)?`(?P<line>\d+)(-\d+)?`: ",
    ),
    Bot(
        "chatgpt-codex-connector",
        severity=r"!\[(P[0-3]) Badge\]\([^)]*\)(?:</sub>)*\s*",
        boilerplate=r"^Useful\? React with.*",
        clean=r"Didn't find any major issues",
        approves_by_thumb=True,
        entry=r"^https://[^/\s]+/[^/\s]+/[^/\s]+/blob/\w+/(?P<file>[^#\s]+)#L(?P<line>\d+)\S*$",
    ),
    Bot(
        "gemini-code-assist",
        severity=r"\A!\[(?:security-)?(\w+)\]\([^)]*\)",
        failed=r"Gemini (is unable|encountered an error)",
    ),
    Bot(
        "greptile-apps",
        severity=r'<img alt="(P[0-3])"[^>]*>',
        boilerplate=r"\A\*{0,2}(logic|style|syntax):\*{0,2} ",
        fold=r"Comments Outside Diff",
        entry=r"^\d+\. `(?P<file>[^`\n]+)`, line (?P<line>\d+).*",
    ),
    Bot(
        "claude",
        severity=r"\A(🔴|🟡|🟣)",
        severities={"🔴": 1, "🟡": 3},
        boilerplate=r"^\*\*Claude finished .*",
        reports_in_comments=True,
    ),
    Bot("github-actions", boilerplate=r"^\*\*Claude finished .*", reports_in_comments=True),
    Bot("cubic-dev-ai", boilerplate=r"^✅ Addressed in.*", fixed=r"^✅ Addressed in \[`\w+`\]"),
    Bot(
        "devin-ai-integration",
        severity=r"\A(🔴|🟡|📝)",
        severities={"🔴": 1, "🟡": 2, "📝": 3},
        boilerplate=r"^\W*Was this helpful\?.*",
        fixed=r"^✅ \*\*Resolved\*\*",
    ),
    Bot(
        "qodo-code-review",
        severity=r'\A<img [^>]*alt="([\w ]+)"[^>]*>',
        severities={"action required": 1},
        boilerplate=r"\A\d+\\\. |( <code>[^\x00-\x7f][^<\n]*</code>)+$|</?pre>",  # its `<pre>` holds prose
    ),
    Bot("github-advanced-security", boilerplate=r"^\[Show more details\].*"),
)
_BY_LOGIN = {bot.login: bot for bot in BOTS}
_BY_LOGIN["copilot"] = _BY_LOGIN["copilot-pull-request-reviewer"]


def bot_of(author: Author) -> Bot | None:
    """None for a person, who may well go by a bot's name."""
    login = author.login.lower().removesuffix("[bot]")
    if author.kind == "Bot" or author.login.endswith("[bot]"):
        return _BY_LOGIN.get(login) or Bot(login, is_known=False)
    return None if author.kind else _BY_LOGIN.get(login)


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
    if not bot.entry:
        return
    entries: list[tuple[dict[str, str], list[str]]] = []
    depth, fold_depth, entry_depth, file = 0, None if bot.fold else 0, None, ""
    unquoted = re.sub(r"(?m)^(> ?)+", "", body[:MAX_BODY])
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
