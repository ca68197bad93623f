"""The words that reviewers rank findings with."""

import re

NOT_A_FINDING = -1
UNRANKED = 4
SEVERITIES = (0, 1, 2, 3)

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


def rank_of(value: str) -> int | None:
    """The rank that a severity starts with. A P code wins over a word, and a word over its gloss or colour."""
    if word := _FIRST_WORD.match(value[:80].lower()):
        return _BY_LETTERS[re.sub("[ _-]", "", word[2] or word[1])]
    return EMOJI.get(value.lstrip("* ")[:1])
