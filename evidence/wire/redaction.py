"""Free text on its way to the outbox or the database: one clean line, without secrets, of a stated length."""

import re

from signals.base.text import printable

# A secret that the cut would split must still be seen whole.
MARGIN = 400

_LABEL = r"""["']? ?[:=] ?"""
_QUOTED = r"""["'][^"']{%d,}["']?"""
_SECRETS = re.compile(
    "|".join(
        f"(?P<{kind}>{pattern})"
        for kind, pattern in {
            "private_key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----.*",
            "connection_string": r"(?<=://)[^\s/:@]{0,100}:[^\s/]{1,200}(?=@)",
            "anthropic_key": r"sk-ant-[\w-]{20,}",
            "openai_key": r"\bsk-(?:proj-[\w-]{20,}|[a-z0-9]{20,})",
            "aws_key": r"(?-i:A[KS]IA[A-Z0-9]{16})",
            "github_token": r"gh[pousr]_\w{36,}|github_pat_\w{22,}",
            "slack_token": r"xox[abprs]-[\w-]{10,}",
            "interverse_token": r"\bivt_[\w-]{20,}",
            "api_key": rf"api[ _-]?(?:key|secret){_LABEL}(?:{_QUOTED % 8}|(?=\S{{0,40}}\d)[\w+/=.-]{{8,}})",
            "password": rf"(?:password|passwd|pwd|secret)(?:{_LABEL}{_QUOTED % 4}|=[^\s\[]\S{{3,}})",
            # Unless it ends as a file's name does: "Missing auth src/api/v2/handlers.py".
            "token": r"""(?:bearer|token|auth)["']?(?: ?[:=] ?| )["']?(?=[\w+/=.-]{0,60}\d)[\w+/=.-]{20,}+"""
            r"""(?<!\.[a-z]{2})(?<!\.[a-z]{3})(?<!\.[a-z]{4})"""
            r"|bearer [\w+/=.-]{20,}|\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}",
        }.items()
    ),
    re.IGNORECASE,
)
# Most text holds none of these, and looking for them is ten times quicker than the search itself.
_HINTS = (
    "-----",
    "://",
    "sk-",
    "kia",
    "sia",
    "_",
    "xox",
    "api",
    "pass",
    "pwd",
    "secret",
    "bearer",
    "token",
    "auth",
    "eyj",
)


def clean_text(text: str, limit: int) -> str:
    line = printable(text, limit + MARGIN)
    lowered = line.lower()
    if any(hint in lowered for hint in _HINTS):
        line = _SECRETS.sub(lambda found: f"[REDACTED:{found.lastgroup}]", line)
    return printable(line, limit)
