"""The words that reviewers rank findings with."""

import re
from functools import lru_cache

NOT_A_FINDING = -1
UNRANKED = 4
SEVERITIES = (0, 1, 2, 3)

_WORDS = {
    0: "critical|crit|blocker|blocking|showstopper",
    1: "important|high|major|warning|warn|serious|severe|significant|should fix|must fix",
    2: "medium|med|moderate",
    3: "minor|low|suggestion|nit|nitpick|trivial|cosmetic|nice to have|non blocking|optional",
    UNRANKED: "needs attention|needs changes|pre existing",
    NOT_A_FINDING: "imp|improvement|info|informational|note|observation|question|yagni|safe|ok|pass|praise|positive",
}
RANKS = {word: rank for rank, words in _WORDS.items() for word in words.split("|")}
RANKS |= {f"p{rank}": min(rank, 3) for rank in range(5)}
WORD = "(?:{})".format("|".join(word.replace(" ", "[ _-]?") for word in sorted(RANKS, key=len, reverse=True)))
EMOJI = {"🔴": 0, "🚨": 0, "⛔": 0, "🛑": 0, "🟠": 1, "🟡": 2, "🔵": 3, "🟢": 3}

_BY_LETTERS = {word.replace(" ", ""): rank for word, rank in RANKS.items()}
_FIRST_WORD = re.compile(rf"[\W_]*({WORD})s?(?![a-z0-9])")
_ONLY_WORDS = bytes(byte if chr(byte) in "abcdefghijklmnopqrstuvwxyz" else 32 for byte in range(256))
_KEY_WORDS = {key.encode() for word in RANKS for key in (word.replace(" ", ""), word.split()[-1].rstrip("01234"))}
_CODE = re.compile(r"\bP([0-4])\b")


@lru_cache(maxsize=2048)
def mentions_severity(text: str) -> bool:
    """Most lines do not, and this is far quicker than reading them to find that out."""
    words = text.lower().encode(errors="ignore").translate(_ONLY_WORDS).split()
    return not _KEY_WORDS.isdisjoint(words) or (not text.isascii() and any(map(text.__contains__, EMOJI)))


def word_rank(word: str) -> int | None:
    """The rank of one word for a severity, however it is spelt: `must-fix`, `MUST_FIX`."""
    return _BY_LETTERS.get(word.lower().replace(" ", "").replace("-", "").replace("_", ""))


def rank_of(value: str) -> int | None:
    """The rank that a severity starts with. A P code wins over a word, and a word over its gloss or colour."""
    value = value[:80]
    word = _FIRST_WORD.match(value.lower())
    if word and (code := _CODE.search(value[: word.end() + 6])):
        return RANKS[f"p{code[1]}"]
    if word:
        return word_rank(word[1])
    return EMOJI.get(value.lstrip("* ")[:1])
