"""Tells a secret from the code, file names and ordinary words that reviewers write after `password:` or `token =`."""

import re

_PLACEHOLDER = re.compile(r"[<{(\[…]|\$[{(]|\$[a-z_]+\d?\W*$| \+ |%[s(]|\*{3}|\.{3}|x{4}|your[_ -]", re.IGNORECASE)
_CODE = re.compile(r"[A-Za-z_][\w.?]*(?:[(\[]|::)|[A-Za-z_]+(?:\??\.[A-Za-z_]\w*)+\W*$")
_PLACE = re.compile(r"\.[a-z]{1,5}(?::[\d:-]+)?\W*$|^(?:https?:/|~|\.{0,2})/[a-z._-]+(?:/|$)|^https?://")
_WORD_BREAK = re.compile(r"[\W_]+")
# Words as people write them, in one case or with capitals inside, perhaps with a short number: oauth2, getV2Token.
_WORDS = re.compile(r"\d{0,4}|(?:[a-z]{1,15}+|[A-Z]{1,15}+)\d{0,3}|(?:[A-Z]{0,4}[a-z]{2,15}+\d{0,5}+|V\d)++[A-Z]{0,4}")
_NAME = re.compile(r"[\w-]+(?=\W*$)")
_NO_VALUES = re.compile(
    r"none|null|nil|undefined|true|false|str(?:ing)?|bytes|text|required|optional|empty|.*(?:pass|pwd|secret|key)[a-z_]*",
    re.IGNORECASE,
)


def is_random(value: str, shortest: int) -> bool:
    """Whether it has a part that nobody would type as a word or a name."""
    if len(value) < shortest or _PLACEHOLDER.match(value) or _is_code(value) or " " in value:
        return False
    return any(len(part) > 3 and not _WORDS.fullmatch(part) for part in _WORD_BREAK.split(value))


def is_password(before: str, value: str, after: str) -> bool:
    """People choose plain words as passwords, so the way in which the value is written decides too."""
    if _PLACEHOLDER.match(value):
        return False
    if before.endswith(('"', "'")):
        return True
    if _is_code(value):
        return False
    word = value.rstrip(".:)}")
    if not word.replace("_", "").replace("-", "").isalpha():
        return len(word) >= 6 or before.endswith("=")
    if _NO_VALUES.fullmatch(word):
        return False
    name = found[0] if (found := _NAME.search(before)) else ""
    is_setting = name.isupper() or "_" in name
    return before.endswith("=") or (is_setting and after[:1] in ("", "`", '"', "'"))


def _is_code(value: str) -> bool:
    return bool(_CODE.match(value) or _PLACE.search(value))
