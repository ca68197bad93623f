"""Recognises what a report says about itself in prose.

A pattern that begins with one character is searched for several times as fast as one that begins with `\\b` or ignores
case. So those that search begin with `\\W`, and are given `_spaced` text.
"""

import re
from functools import lru_cache

PROBLEM = r"(?:issues?|findings?|problems?|concerns?|bugs?|defects?|vulnerabilit(?:y|ies)|violations?|gaps?)"
_REMARK = (
    rf"(?:{PROBLEM}|blockers?|suggestions?|warnings?|nits?|opportunit(?:y|ies)|simplifications?|regressions?"
    r"|discrepanc\w+)"
)
_SERIOUS = r"(?:critical|blocking|major|serious|important|high(?![ -]confidence)|p[01])"
_QUALIFIERS = r"(?:(?!(?:for|of|on|in|when|about|to)\b)[\w/-]+(?:\.md)?,? ){0,4}"
_STOP = r"[\W_]*$|[.,;:!)*_。，—]| [—–(-]"
_NONE = re.compile(
    rf"[\W_]*+(?:(?:(?:there (?:are|were) )?none|n/a|nothing|nil)(?:{_STOP}| (?:found|identified|noted|detected"
    r"|observed|needed|required|of|notable|here|beyond|worth|blocking|significant|new|remaining|to (?:report|flag))\b)"
    r"|none (?:at|in|that|above|for|from|this)\b"
    rf"|(?:(?:i|we) (?:found|see|have) |there (?:are|were) )?no {_QUALIFIERS}{_REMARK}"
    rf"(?:{_STOP}| (?:were|was|found|identified|detected|noted|to|at|in|with|that|worth|met|meet)\b))"
)
_CLEAN = re.compile(
    r"\W(?:(?:no|zero|0|(?:not|didn't|don't|couldn't) (?:find|see|identify|spot) any) "
    r"(?!(?:other|further|more|additional|open)\b)"
    rf"(?P<kind>{_QUALIFIERS})(?:{_REMARK}\b(?! (?:tracker|template|number|index))|\w+ (?:\w+ )?(?:found|detected"
    r"|identified|needed|required|warranted|recommended)\b)"
    r"|nothing (?:\w+ )?(?:to (?:report|flag|fix|change|add|simplify|cut|remove|raise)|worth \w+ing|actionable"
    r"|stood out|stands out)|nothing (?:\w+ ){0,4}(?:duplicat|re-?implement|reinvent|violat)"
    r"|none (?:of \w+ )?appl(?:y|ies)\b|found (?:nothing|none)\b"
    r"|(?:not|didn't|couldn't|can't) find any(?:thing| way| case)"
    rf"|(?:all|both) (?:\w+ ){{0,3}}{PROBLEM} [^.]{{0,40}}(?<!be )(?<!not )\b(?:addressed|resolved|fixed)\b"
    r"|(?:findings|issues)(?: found)?\W{1,6}(?:none|0)\b|(?:(?<=^ )|(?<=: ))\W*clean(?:\W*$|[.*—]| [—–-]))"
)
_THE_CHANGE = (
    r"(?:code|changes?|diff|fix(?:es)?|implementations?|pr|patch|commit|refactor\w*|plan|design|approach|work"
    r"|requirements|everything|all|this|overall,? \w+)(?: \([^()]*\))?"
)
_APPROVAL = re.compile(
    r"\W(?:lgtm|approved?|ship it|(?:ready|safe|good|ok) to (?:merge|ship|land|go)(?!\W*(?:no|with)\b)|checks? out"
    r"|compliant|all (?:\w+ ){0,3}(?:met|satisfied|verified)|(?:checks|review|verification|validation) pass\w*"
    r"|(?:matches|meets) (?:the|all)"
    rf"|(?:{_THE_CHANGE} (?:is|are|looks?)|(?<=^ )\W*looks?) (?:\w+ )?(?:good|fine|clean|correct|correctly|sound|solid"
    r"|right|safe|appropriate|efficient|complete|at the right)|(?:(?<=^ )|(?<=: ))\W*pass(?:ed)?(?=\W*$))\b"
)
_REFUSAL = re.compile(
    r"❌|\b(?:not|n't|cannot|non|once|before|after|until|if)[ -](?:\w+ ){0,3}$|\bwith (?:\w+ )?(?:fix|follow|chang)"
)
_TOOL = re.compile(r"\b(?:ruff|mypy|eslint|lint\w*|tsc|pytest|shellcheck|clippy|compil\w+|build|ran)\b|source file")
_RESERVATION = re.compile(
    r"\W(?:but|however|except|apart from|aside from|other than|besides|although|though|unless|only (?:if|when))\b"
    r"(?![^.]{0,40}\b(?:not run|did not|didn't|could not|couldn't))"
)
_SOME = re.compile(
    r"[^\w#.:-](?:(?:(?<!task )(?<!step )(?<!phase )(?<!stage )(?<!round )[1-9]\d{0,2}"
    r"|(?<!checked the )(?:one|two|three|four|five|six|seven|eight|nine|ten)|several|some|multiple|a few"
    r"|a couple of|(?:found|is|has) an?) (?:(?!no\b|of\b|and\b|for\b|with|prev|prior|earlier)[\w/-]+ ){0,2}"
    rf"(?:{_REMARK}|cleanups?|things?(?! i (?:look|check|consider|verif))|minor|p[0-3]s?)\b"
    r"(?![^.]{0,40}\b(?:addressed|resolved|fixed)\b)"
    r"|(?:item|finding)s? \W{0,2}\d\b|(?<!issue )(?<!pr )(?<!task )#\d\b|i(?<![\w,] i)ssues found\W*$)",
    re.M,
)
_VERDICT = re.compile(
    r"\n[\W\d_]{0,10}+(?:(?:overall|final|review|ship) )?"
    r"(?:verdict|ready to (?:merge|ship)|task quality)\b[\W_]{1,12}(.*)",
    re.I,
)
_DEFECT = re.compile(
    r"\W(?:missing|lacks?|omits?|fails?|wrong|incorrect\w*|leak\w*|race|crash\w*|bugs?|br(?:oken|eaks?)|inject\w*"
    r"|swallow\w*|ignor\w+|off.by.one|silently|duplicat\w+|redundant|dead|stale|twice|copy.past\w+|repeat\w*|typo"
    r"|re-?implement\w*|hard.?cod\w+|inconsisten\w+|mislead\w+|wast\w+|overflows?|deadlocks?|mismatch\w*|never|vague"
    r"|hand.rolled|reinvent\w*|derivable|deviat\w+|magic"
    r"|un(?:safe|used|checked|handled|tested|necessar\w+|bounded|clear|reachable|validated|escaped|documented))\b"
)
_AVERTED = re.compile(
    r"\b(?:no|not|nothing(?: is)?|none of(?: \w+){1,4}|without|avoid\w*|prevent\w*|reduc\w+|eliminat\w+) (?:\w+ )?$"
)
_NEGATION = re.compile(r"\W(?:not|no|without|should|only|too|assum\w+|t(?<=n't))\b")
_FAILED = re.compile(
    r"\W(?:could not|couldn't|unable to|(?:not|wasn't) able to|cannot|failed to) (?:\w+ )?(?:review|read|access|get"
    r"|open|find(?! any))\b"
)


def says_none(text: str) -> bool:
    """Whether a section's first line says that it is empty."""
    return bool(_NONE.match(text[:200].lower()))


def says_clean(text: str) -> bool:
    """Whether a line of the text says, without reservation, that nothing was found."""
    for line in _unless_contradicted(text):
        for match in _CLEAN.finditer(line):
            kind = match["kind"] or ""
            is_partial = re.search(_SERIOUS, kind) and not re.search("minor|low", kind)
            if not is_partial and _is_about_the_change(line, match):
                return True
    return False


def approves(text: str) -> bool:
    """Whether a line of the text accepts the change. Small findings may stand beside that."""
    for line in _unless_contradicted(text):
        for match in _APPROVAL.finditer(line):
            is_refused = _REFUSAL.search(line[: match.start() + 1]) or _REFUSAL.search(line, match.end())
            if not is_refused and _is_about_the_change(line, match):
                return True
    return False


def could_not_review(text: str) -> bool:
    return bool(_FAILED.search(_spaced(text)))


def _unless_contradicted(text: str) -> list[str]:
    return [] if says_some(text) or could_not_review(text) else [_spaced(line) for line in text.splitlines()]


def _is_about_the_change(line: str, match: re.Match[str]) -> bool:
    """And not about a tool that ran well, about "everything else", or the first half of "looks good, but…"."""
    sentence = line[: match.start() + 1].rpartition(". ")[2] + line[match.start() + 1 :].partition(". ")[0]
    return not (_TOOL.search(sentence) or speaks_of_the_rest(sentence) or has_reservation(line[match.end() :]))


def speaks_of_the_rest(text: str) -> bool:
    return bool(re.search(r"\W(?:other|otherwise|else|the rest|remaining \w+ (?:are|look))\b", _spaced(text)))


def has_reservation(text: str) -> bool:
    return bool(_RESERVATION.search(_spaced(text)))


def says_nothing_serious(text: str) -> bool:
    return bool(re.search(rf"no {_SERIOUS}(?:[ /]\w+){{0,3}} {PROBLEM}\b|no blockers", text.lower()))


@lru_cache(maxsize=8)
def says_some(text: str) -> bool:
    """Whether the text speaks of a number of findings."""
    return bool(_SOME.search(_spaced(text)))


def verdict_of(text: str) -> str:
    """What the last verdict line says."""
    return next(reversed(_VERDICT.findall(f"\n{text}")), "")


def names_defect(text: str) -> bool:
    text = _spaced(text)
    for match in _DEFECT.finditer(text):
        if not _AVERTED.search(text, max(match.start() - 50, 0), match.start() + 1):
            return True
    return False


def describes_defect(text: str) -> bool:
    """For a title, where a mere negation is a complaint too."""
    return names_defect(text) or bool(_NEGATION.search(_spaced(text)))


def _spaced(text: str) -> str:
    return f" {text.lower()}"
