"""Text as a set of numbers, so that it can be compared, and remembered between turns, without being kept."""

from __future__ import annotations

import re
import string
from functools import lru_cache
from zlib import crc32

from evidence.roles.words import word_set

MAX_TEXT = 40_000
STEM_LETTERS = 6

# Splitting bytes is several times quicker than searching text for its words.
_PUNCTUATION = string.punctuation.replace("_", "").encode()
_PUNCTUATION_AS_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_TOKEN = re.compile(r"[^\W\d]\w{1,79}|\d{3,9}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z\d_]+")
# The longest ending that leaves three letters.
_ENDING = re.compile(r"(?<=...)(?:ations?|ating|ate[ds]?|ings?|ions?|ie[sd]|e[sd]|ly)$")
_COMMON = word_set(
    """the and for with that this from into are was were has have had not but its can could should would will may might
    now let all any both each every one two three four also only just still already then than when where which while
    who what why how there here they them their these those out off via per use uses used using been being does did
    doing done don doesn isn more most less some such same other another very too about after before over under
    instead rather since because you your our fix fixes fixed fixing skip skipped skipping issue issues finding
    findings review reviewer reviews agent agents line lines file files code change changes changed make makes made
    need needs needed add adds added adding new good real actual actually first second third next like see get
    is it in of on to as at be by do if no or so up we an me my ll re go py ts js md tsx src"""
)


def terms_of(text: str) -> set[int]:
    """Each word's stem; and for a name such as `parseHeader`, the name itself and its parts."""
    words = text[:MAX_TEXT].encode(errors="replace").translate(_PUNCTUATION_AS_SPACES).split()
    return set().union(*map(_terms_of_word, words))


def is_name(term: int) -> bool:
    """Whether it stands for a name in code, which says more than a word."""
    return term < 0


@lru_cache(maxsize=20_000)
def _terms_of_word(word: bytes) -> tuple[int, ...]:
    terms = []
    for token in _TOKEN.findall(word.decode()):
        parts = [part.lower() for part in _PART.findall(token) or [token]]
        for part in parts:
            if len(part) > 1 and part not in _COMMON:
                terms.append(_number(_stem(part)))
        if len(parts) > 1:
            terms.append(-_number("".join(parts)))
    return tuple(terms)


def _stem(word: str) -> str:
    word = _ENDING.sub("", word)
    if len(word) > 3:
        word = word.rstrip("sey")
    if word[-1:] == word[-2:-1]:
        word = word[:-1]  # "stopp", from "stopped"
    return word[:STEM_LETTERS]


def _number(text: str) -> int:
    # Three bytes: many words share each number, and few of them meet in one review.
    return (crc32(text.encode("utf-8", "replace")) & 0xFFFFFF) + 1
