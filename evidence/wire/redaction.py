"""Free text on its way to the outbox or the database: one clean line, without secrets, of a stated length.

Some secrets show what they are by their own form. For the others, a text that speaks of a secret loses every literal
that could be its value, and keeps what has the form of a name, a path or code.
"""

import re
from collections.abc import Callable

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
_LONG_WORD = re.compile(r"(?<!\S)\S{15,}")
_PRIVATE_KEY = re.compile(r"-----(?i:begin [a-z ]{0,20}private key).*")
_LOGIN = re.compile(r"://(?!\[)(?:[^\s/:@]{0,100}+:(?![${<*]|%s)[^\s/]{1,200}|[\w-]{20,100}+)@")

# People choose these secrets, so any word may be one.
_CHOSEN = (
    r"(?:pass(?:word|wd|phrase|code|wort)|pwd|_pass\b|secret(?!ar)|credential|\bcreds\b"
    r"|(?-i:[A-Z]_(?:KEY|TOKEN)|\bPIN|[a-z]Pass)\b|(?:key|token)(?= is hard-?coded)|token(?=.?.?[=:] ?[\"'])"
    r"|(?:api|access|auth|private|signing|encryption|master|bearer|refresh|admin|hard-?coded)[ _-]?(?:key|token)"
    r"|contraseña|mot de passe|senha|пароль|密码|密碼|密钥|パスワード|비밀번호)s?"
)
_OPTION = r"(?: -u|--user)[ =][\w.@-]+:|(?:mysql|mariadb|sshpass|login)\b.{0,60}? -p ?|--password "
_MENTION = re.compile(f"{_CHOSEN}|{_OPTION}", re.I)
# Most text has none of these, and looking for them is far quicker than `_MENTION` is.
_HINTS = ("pass", "pwd", "secret", "cred", "key", "token", "pin", "senha", " -u", " --u", " -p")
_FOREIGN_HINTS = ("contraseña", "пароль", "密", "パスワード", "비밀번호")
# These names mean other things too, so beside them only what is neither a word nor a name goes.
_OTHER_NAMES = ("token", "key", "auth", "bearer", "basic", "cookie", "sess", "signature", "sig=", "salt", "hmac")
NEAR = 60  # characters from a mention, within which even an ordinary word may be the secret

_MARKER = re.compile(r"\[REDACTED:\w+\]")
_ASSIGNED = re.compile(
    rf"""(?:{_CHOSEN}(?:[_-]?(?:key|base|v?\d)){{0,3}}["'`\]]{{0,2}} ?(?:=>|:[=-]|=(?!=)|:(?!:)) ?|{_OPTION}"""
    rf"""|(?-i:\bENV) \w*?{_CHOSEN}\w* )([^\s"'`,;&}}]{{4,}})""",
    re.I,
)
_QUOTED = re.compile(
    r"""(?<![\w"'])[bfr]?(?:"([^"]+)"|'([^']+)')(?![A-Za-z0-9])"""
    r"|[“‘«「]([^”’»」]+)[”’»」]|>([^<>]+)</|\*\*([^\s*`]+)\*\*"
)
_CODE_SPAN = re.compile(r"`([^`]+)`")
_WORD = re.compile(
    rf"{_MARKER.pattern}|(?<![\w$])(?!\w[a-z]{{,23}}[ ,])((?>[\w$][\w$@!%*#^+/~.-]*[\w!])=*+)(?!\(|::)", re.A
)
_AFTER_A_MENTION = re.compile(rf"""{_CHOSEN}[^\w\[(]{{0,5}}["']$""", re.I)
_LEADS_TO_A_VALUE = r"[=:]|=>|\|\||\?\?|[\"'],|\b(?:is|as|value|string|literal|default|(?:set|defaults?|back) to)"
_BEFORE_A_VALUE = re.compile(rf"(?:{_LEADS_TO_A_VALUE}|{_CHOSEN})\W{{0,4}}$", re.I)
_BEFORE_A_NAME = re.compile(r"(?:\[|\b(?:in|from|by|via|on|at|calls?|function|method|field|column) ).$", re.I)

_PLACEHOLDER = re.compile(r"[<{\[…]|\(.*\)$|\$[{(]|\$[a-z_]+\d?$| ?\+ |%[s(]|\*{3}|\.{3}|x{4}|your[_ -]", re.I)
_CODE = re.compile(
    r"[@&!.]?[a-z_][\w.?]*(?:[(\[{<]|::|->|=(?!=*$))|\.?[a-z_]+(?:\??\.[a-z_]\w*)+$|(?:--?|[@.#])[a-z_-]+$|:"
    r"|[a-z_-]+[=:]$|(?-i:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)$|(?:none|null|undefined|true|false|string|bytes|[\d.,-]{,5})$"
    # The names of standards, such as sha256.
    r"|(?:sha|md|base|utf|aes|rsa|[hrep]s|ed|x|oauth|argon|pbkdf|u?int|http|tls|ipv|rfc|cwe|cve|l)[\d.-]+[a-z]{,2}$"
    # Paths and addresses.
    r"|(?:~|\.{,2})/[a-z._-]+(?:/|$)|\w+://|(?-i:[a-z._@-]*(?:/[a-z0-9._*-]*)+|.*\.[a-z]{1,5}(?::[\d:,-]+)?)$",
    re.I,
)
_LONG_PART = re.compile(r"[^\W_]{8,}")
_SYLLABLE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_WITH_DIGITS_OR_SIGNS = re.compile(
    r"(?:^|[-/])(?:[A-Za-z]{3,}\d+[A-Za-z]{,3}|\d{6,}|\d+[A-Za-z]{5,})!*$|^[^/]*\w[@$!%*#^][A-Za-z\d]+!*$|\w==$"
)


def clean_text(text: str, limit: int, about: str = "") -> str:
    """`about` is what the text belongs to, such as a detail's title, which may be what speaks of the secret."""
    line = _LONG_WORD.sub(_without_vendors_secrets, printable(text, limit + MARGIN))
    line = _LOGIN.sub("://[REDACTED:connection_string]@", _PRIVATE_KEY.sub("[REDACTED:private_key]", line))
    spoken = _MARKER.sub("", f"{about} {line}")
    lowered = spoken.lower()
    if any(hint in lowered for hint in _HINTS + _FOREIGN_HINTS) and _MENTION.search(spoken):
        line = _without(_ASSIGNED, _is_assigned_secret, line, "password")
        line = _without(_QUOTED, _is_secret_literal, line, "password")
        line = _without(_CODE_SPAN, _is_secret_literal, line, "password")
        line = _without(_WORD, _is_secret_word, line, "password")
    elif any(name in lowered for name in _OTHER_NAMES):
        line = _without(_QUOTED, _is_token_literal, line, "token")
        line = _without(_CODE_SPAN, _is_token_literal, line, "token")
        line = _without(_WORD, lambda _before, value, _after: _is_random(value, 12), line, "token")
    return line if len(line) <= limit else printable(line, limit)


def holds_a_secret(text: str, limit: int) -> bool:
    return clean_text(text, limit) != printable(text, limit)


def _without_vendors_secrets(word: re.Match[str]) -> str:
    return _VENDOR.sub(lambda found: f"[REDACTED:{found.lastgroup}]", word[0])


def _without(pattern: re.Pattern[str], is_secret: Callable[[str, str, str], bool], line: str, kind: str) -> str:
    """The value is the pattern's group that matched. `is_secret` is also given the text near it."""

    def replace(found: re.Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        value = line[start:end]
        if pattern is _QUOTED and _is_sentence(value):  # such as a text in JSON, which may itself quote a secret
            return line[found.start() : start] + _without(pattern, is_secret, value, kind) + line[end : found.end()]
        if len(value) < 4 or "[REDACTED" in value or _PLACEHOLDER.match(value):
            return found[0]
        before, after = _MARKER.sub("", line[:start][-NEAR:]), _MARKER.sub("", line[end : end + NEAR])
        if not is_secret(before, value, after):
            return found[0]
        if _CODE.match(value) and (value.endswith(("=", ":")) or not _AFTER_A_MENTION.search(before)):
            return found[0]
        return f"{line[found.start() : start]}[REDACTED:{kind}]{line[end : found.end()]}"

    return pattern.sub(replace, line)


def _is_sentence(value: str) -> bool:
    """A long passphrase is plain words in small letters."""
    return value.count(" ") >= 7 and not re.fullmatch(r"[a-z ]+", value)


def _is_assigned_secret(before: str, value: str, after: str) -> bool:
    """`DB_PASS=marlin`, but neither `password=password` nor "Password: stored in plaintext"."""
    is_setting = re.search(r"(?:[A-Z]{3}|_\w+) ?[=:]-? ?$", before)
    if before.endswith((": ", " = ")):
        return bool(is_setting and after[:1] in ("", "`", '"', "'")) or _is_no_word(value.rstrip(".:)"))
    return bool(is_setting or not _MENTION.search(value)) or _is_no_word(value.rstrip(".:)"))


def _is_secret_literal(before: str, value: str, after: str) -> bool:
    """The more that it looks like a name or a sentence, the more plainly it must stand where a value does."""
    is_a_key = re.match(r"""["'] ?:""", after)
    if is_a_key or _ASSIGNED.search(value) or (before.endswith("`") and re.search(r"""["' ].*[^\w -]|^["']""", value)):
        return False
    if " " not in value and _is_no_word(value):
        return True
    if _BEFORE_A_NAME.search(before):
        return False
    is_placed, around = _BEFORE_A_VALUE.search(before), f"{before} {after}"
    if re.fullmatch(r"\w[^A-Z_\s/-]+|[A-Z]+", value) and not _MENTION.fullmatch(value):
        return bool(is_placed or _MENTION.search(around))
    return bool(is_placed and (_MENTION.search(around) or _MENTION.search(value)))


def _is_secret_word(before: str, value: str, after: str) -> bool:
    return _is_random(value, 8) or (_is_no_word(value) and bool(_MENTION.search(f"{before} {after}")))


def _is_token_literal(before: str, value: str, _after: str) -> bool:
    return " " not in value and _is_no_word(value) and any(name in before[-25:].lower() for name in _OTHER_NAMES)


def _is_no_word(value: str) -> bool:
    """`hunter2`, `P@ssw0rd` and `123456` are neither prose nor names."""
    return _is_random(value, 8) or (len(value) > 5 and bool(_WITH_DIGITS_OR_SIGNS.search(value)))


def _is_random(value: str, shortest: int) -> bool:
    """Whether it has a part that changes between digits, capitals and small letters more often than a name does."""
    for part in _LONG_PART.findall(value) if len(value) >= shortest else []:
        syllables = _SYLLABLE.findall(part)
        numbers = sum(map(str.isdigit, syllables))
        if numbers > 1 or len(part) < 2.8 * len(syllables) or len(part) > 24 * len(syllables):
            return True
    return False
