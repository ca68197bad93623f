"""How each review bot writes, as a table. A bot that is not in it is read with the defaults."""

from dataclasses import dataclass, field

from evidence.pulls.answers import Author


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
