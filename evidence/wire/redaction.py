"""Free text on its way to the outbox or the database: one clean line, without secrets, of a stated length."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from signals.base.secret_values import is_password, is_random
from signals.base.text import printable

# A secret that the cut would split must still be seen whole.
MARGIN = 400

# What a vendor's secrets start with, or its webhooks' addresses. Each is part of one long word.
_VENDORS = {
    "anthropic_key": r"sk-ant-[\w-]{20,}",
    "openai_key": r"\bsk-(?:(?:proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})",
    "aws_key": r"A[KS]IA[A-Z0-9]{16}",
    "github_token": r"gh[pousr]_\w{30,}|github_pat_\w{22,}",
    "gitlab_token": r"\bgl(?:pat|dt|rt|ptt|cbt|oas|agent|soat|ft)-[\w.-]{16,}",
    "slack_token": r"\bx(?:ox[abeoprs]|app)-[\w-]{10,}",
    "stripe_key": r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{10,}",
    "google_key": r"AIza[\w-]{30,}|\bya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",
    "interverse_token": r"\bivt_[\w-]{20,}",
    "api_key": r"\b(?:npm|hf|gsk|r8|ntn|sbp|shp(?:at|ca|pa|ss)|do[opr]_v1|lin_api|glsa|figd)_[A-Za-z0-9]{30,}\w*"
    r"|\b(?:xai|pplx|key|xkeysib|PMAK|NRAK|pul)-[A-Za-z0-9]{24,}[\w-]*"
    r"|\b(?:pypi-AgE|dckr_pat_|sntry[su]_|sb_secret_|sq0(?:atp|csp)-|ATATT3|hv[sb]\.|AGE-SECRET-KEY-)[\w=+/-]{20,}"
    r"|\bSG\.[\w-]{16,}\.[\w-]{16,}|\b(?:SK|dapi)[0-9a-f]{32}\b",
    "token": r"\beyJ[\w-]{10,}+\.[\w-]{10,}+\.[\w-]{10,}",
    "webhook": r"(?:(?<=hooks\.slack\.com/)|(?<=\.com/api/webhooks/)|(?<=webhook\.office\.com/))[\w@/-]{20,}"
    r"|(?<=telegram\.org/bot)\d+:[\w-]{20,}",
}
_VENDOR = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _VENDORS.items()))
SHORTEST_VENDORS_SECRET = 15
_UNBROKEN_RUN = re.compile(rf"[\w-]{{{SHORTEST_VENDORS_SECRET}}}")

_IS_SET_TO = r"""["'`\]]{0,2} ?(?:=>|:=|=(?!=)|:(?: ?str(?:ing)? ?=)?) ?"""
_VALUE = r"""(?P<secret>(?<=")[^"]{4,}+|(?<=')[^']{4,}+|[^\s"'`,;&]{4,}+)"""
_PASSWORD = r"password|passwd|passphrase|pwd|secret|_pass"
_KEY = r"token|auth|credentials?|signature|[ _-]?key"


@dataclass(frozen=True)
class _Rule:
    """A secret that is known by what stands before it."""

    kind: str
    hints: tuple[str, ...]  # most text has none of these, and looking for them is far quicker than the search
    pattern: re.Pattern[str]  # for text in lower case; its group `secret` is what goes
    is_secret: Callable[[str, str, str], bool]  # given the text before it, the value and the text after it

    def spans(self, line: str, lowered: str) -> list[tuple[int, int]]:
        spans, position = [], 0
        while found := self.pattern.search(lowered, position):
            start, end = found.span("secret")
            value = line[start:end]
            if not value.startswith("[REDACTED") and self.is_secret(
                line[max(start - 60, 0) : start], value, line[end:]
            ):
                spans.append((start, end))
                position = end
            else:
                position = max(start, found.start() + 1)
        return spans


def _always(_before: str, _value: str, _after: str) -> bool:
    return True


def _is_no_placeholder(_before: str, value: str, _after: str) -> bool:
    return not value.rpartition(":")[2].startswith(("$", "{", "<", "%s", "*"))


_RULES = (
    _Rule("private_key", ("-----begin",), re.compile(r"(?P<secret>-----begin [a-z ]{0,20}private key.*)"), _always),
    _Rule(
        "connection_string",
        ("://",),
        re.compile(r"://(?P<secret>[^\s/:@]{0,100}+:[^\s/]{1,200}|[0-9a-z_-]{20,100}+)@"),
        _is_no_placeholder,
    ),
    _Rule(
        "token",
        ("authorization",),
        re.compile(rf"""authorization(?:{_IS_SET_TO}|["'], ?)["'`]?[a-z-]{{3,12}} (?P<secret>[\w+/=.~-]{{8,}}+)"""),
        lambda _before, value, _after: is_random(value, 8) or (len(value) >= 12 and not value[1:].islower()),
    ),
    _Rule(
        "password",
        ("pass", "pwd", "secret"),
        re.compile(rf"""(?:{_PASSWORD})(?:[_-]?key(?:_base)?)?{_IS_SET_TO}(?:[bfr]?["']|`)?{_VALUE}"""),
        is_password,
    ),
    _Rule(
        "password",
        ("pass", "secret", " -u ", "--user"),
        re.compile(rf"""(?:(?:password|secret)(?: is| to| of)?| -u|--user) ["'`]?{_VALUE}"""),
        lambda before, value, _after: is_random(value, 7) or (before.endswith((" -u ", "--user ")) and ":" in value),
    ),
    _Rule(
        "api_key",
        ("api",),
        re.compile(rf"""api[ _-]?key{_IS_SET_TO}["'`]?{_VALUE}"""),
        lambda before, value, after: is_random(value, 8) or (before[-1] in "\"'" and is_password(before, value, after)),
    ),
    _Rule(
        "token",
        ("token", "auth", "credential", "sig", "key", "pass", "secret", "cookie", "sess"),
        re.compile(
            rf"""(?:{_PASSWORD}|{_KEY}|[?&]sig|sess(?:ion)?id|cookie: [\w.-]{{1,40}}(?==))"""
            rf"""[\w-]{{0,20}}+{_IS_SET_TO}["'`]?(?P<secret>[^\s"'`,;&=]{{12,}}+=*)"""
        ),
        lambda _before, value, _after: is_random(value, 12),
    ),
    _Rule(
        "token",
        ("bearer", "token", "auth", "key", "basic"),
        re.compile(r"""(?:bearer|token|auth|key|basic)(?: is)? ["'`]?(?P<secret>[\w+/=.~-]{20,}+)"""),
        lambda before, value, _after: is_random(value, 20) or (before.endswith("Bearer ") and value.isalpha()),
    ),
)
_HINTS = {hint for rule in _RULES for hint in rule.hints}


def clean_text(text: str, limit: int) -> str:
    line = _without_vendors_secrets(printable(text, limit + MARGIN))
    lowered = _lowered(line)
    hints = {hint for hint in _HINTS if hint in lowered}
    for rule in _RULES:
        if not hints.isdisjoint(rule.hints) and (spans := rule.spans(line, lowered)):
            for start, end in reversed(spans):
                line = f"{line[:start]}[REDACTED:{rule.kind}]{line[end:]}"
            lowered = _lowered(line)
    return line if len(line) <= limit else printable(line, limit)


def _without_vendors_secrets(line: str) -> str:
    words = line.split(" ")
    for position, word in enumerate(words):
        if len(word) >= SHORTEST_VENDORS_SECRET and _UNBROKEN_RUN.search(word):
            words[position] = _VENDOR.sub(lambda found: f"[REDACTED:{found.lastgroup}]", word)
    return " ".join(words)


def _lowered(line: str) -> str:
    """Of the same length: the lower case of one Turkish letter is two characters."""
    return line.replace("\u0130", "I").lower()
