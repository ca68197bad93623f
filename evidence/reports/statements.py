"""Recognises what a report says about itself in prose."""

import re

_PROBLEM = r"(?:issues?|findings?|problems?|concerns?|bugs?|defects?|vulnerabilit(?:y|ies)|violations?|gaps?)"
_SERIOUS = r"(?:critical|blocking|major|serious|important|high(?![ -]confidence)|p[01])"
_QUALIFIERS = r"(?:(?!(?:for|of|on|in|when|about|to)\b)[\w/-]+,? ){0,4}"
_STOP = r"[\W_]*$|[.,;:!)*_。，]| [—–(-]"
_NONE = re.compile(
    rf"[\W_]*(?:(?:(?:there (?:are|were) )?none|n/a|nothing|nil)(?:{_STOP}| (?:found|identified|noted|detected"
    r"|observed|beyond|worth|blocking|significant|new|remaining|to (?:report|flag))\b)"
    r"|none (?:at|in|that|above|for|from|this)\b"
    rf"|(?:(?:i|we) (?:found|see|have) |there (?:are|were) )?no {_QUALIFIERS}(?:{_PROBLEM}|blockers|suggestions"
    rf"|warnings|nits)(?:{_STOP}| (?:were|was|found|identified|detected|noted|to|at|in|with|that)\b))",
    re.I,
)
_CLEAN = re.compile(
    rf"\b(?:no|zero|0|(?:not|n't) (?:find|see|identify|spot) any) (?!(?:other|further|more|additional|open)\b)"
    rf"(?P<kind>{_QUALIFIERS}){_PROBLEM}\b(?! (?:tracker|template|number|index))"
    r"|\bLGTM\b|\blooks good to me\b|\bnothing (?:to (?:report|flag)|worth (?:flagging|reporting))"
    r"|\b(?:findings|issues)(?: found)?\W{1,6}(?:none|0)\b",
    re.I,
)
_TOOL = re.compile(
    r"\b(?:ruff|mypy|eslint|lint\w*|tsc|pytest|shellcheck|clippy|compil\w+|build|ran)\b|source file", re.I
)
_RESERVATION = re.compile(
    r"\b(?:but|however|except|apart from|aside from|other than|besides|although|though)\b"
    r"(?![^.]{0,40}\b(?:not run|did not|didn't|could not|couldn't))",
    re.I,
)
_SOME = re.compile(
    r"\b(?:[1-9]\d{0,2}|one|two|three|four|five|six|seven|eight|nine|ten|several|some|multiple|a few|a couple of"
    rf"|(?:found|is|has) an?) (?:(?!no\b|of\b|and\b|for\b|with)[\w/-]+ ){{0,2}}"
    rf"(?:{_PROBLEM}|nits?|blockers?|P[0-3]s?)\b",
    re.I,
)
_VERDICT = re.compile(
    r"^[\W\d_]{0,10}(?:(?:overall|final|review|ship) )?"
    r"(?:verdict|ready to (?:merge|ship)|task quality)\b[\W_]{1,12}(.*)",
    re.I | re.M,
)
_REVIEW = re.compile(
    r"^[#* ]*(?:[\w:/-]+ ){0,4}(?:review|audit)"
    r"(?:[* ]*$|:| [—–(-]| (?:of|for|report|results?|summary|complete|findings)\b)"
    r"|\b(?:reviewed|audited|(?:code|security|my|this|the) (?:review|audit) (?:found|is|of|turned|shows))\b"
    r"|\b(?:the|this) (?:diff|pr|pull request|patch|change(?:s|set)?) (?:is|are|looks?|has|have|introduces?)\b",
    re.I | re.M,
)
_DONE = r"(?:fixed|implemented|addressed|resolved|applied|refactored|added|created|updated|committed|removed|wrote)"
_OWN_WORK = re.compile(
    rf"\b(?:I|we)(?:'ve| have)? (?:now |also |successfully )?{_DONE}\b"
    r"(?! (?:\w+ ){0,3}(?:report|findings to|review(?! (?:findings|comments|feedback|issues))))"
    rf"|(?:^[#* ]*|\. )(?:done[.!,]|(?:successfully )?{_DONE} (?:all|the|both|a|an|\d+|two|three|every)\b)"
    r"|^[#* ]*(?:(?:summary of )?(?:fixes|changes) (?:made|applied)|summary of fixes|fix (?:summary|report)"
    r"|what I (?:implemented|changed|did|fixed)|implementation (?:is )?(?:complete|summary|report)|status\W+done)",
    re.I | re.M,
)
_RE_REVIEW = re.compile(
    r"\bre-?review|\b(?:all|both|previous|prior|earlier)\b[^.\n]{0,40}\b(?:findings|issues|comments|concerns)\b"
    r"[^.\n]{0,40}(?<!be )(?<!not )\b(?:addressed|resolved|fixed)\b",
    re.I,
)
_STILL_OPEN = re.compile(
    rf"(?<!no )\b(?:new|remaining|outstanding|unresolved) (?:\w+ )?(?:{_PROBLEM}|breakage)\b(?!\W*none)"
    r"|\b(?:not|partially) (?:addressed|fixed|resolved)\b|\bstill (?:open|present)\b",
    re.I,
)
_OTHER_JOB = re.compile(
    r"^[#* ]*(?:[\w-]+ ){0,2}(?:plan|roadmap|backlog|exploration|research)"
    r"(?:[* ]*$|:| [—–-]| (?:for|summary|results|report)\b)"
    r"|\bhere(?: is|'s) (?:the|my|an?) (?:\w+ )?plan\b|\bI(?:'ve| have)? (?:explored|researched)\b"
    r"|\b(?:my|the) (?:exploration|research)\b|critical files for implementation",
    re.I | re.M,
)
_DEFECT = re.compile(
    r"\b(?:not|never|no|missing|lacks?|without|should|fails?|wrong|incorrect|leaks?|race|crash\w*|bugs?|unsafe|broken"
    r"|inject\w*|swallow\w*|ignore[sd]|unchecked|unhandled|off.by.one|silently)\b|n't",
    re.I,
)
_FAILED = re.compile(
    r"\b(?:could not|couldn't|unable to|cannot|failed to) (?:\w+ )?(?:review|read|access|find|open)\b", re.I
)
_EDGE = 600


def says_none(text: str) -> bool:
    """Whether a section's first line says that it is empty."""
    return bool(_NONE.match(text[:200]))


def says_clean(text: str) -> bool:
    """Whether the text opens or ends by saying, without reservation, that nothing was found."""
    if _SOME.search(text) or _FAILED.search(text[:_EDGE]):
        return False
    edges = f"{text[:_EDGE]}\n{text[-_EDGE:]}" if len(text) > 2 * _EDGE else text
    return any(_is_clean_paragraph(paragraph) for paragraph in edges.splitlines())


def _is_clean_paragraph(text: str) -> bool:
    for match in _CLEAN.finditer(text):
        sentence = text[: match.start()].rpartition(". ")[2] + text[match.start() :].partition(". ")[0]
        partial = re.search(_SERIOUS, match["kind"] or "", re.I) and not re.search("minor|low", match["kind"])
        if not (partial or _TOOL.search(sentence) or _RESERVATION.search(text, match.end())):
            return True
    return False


def announces_none(text: str) -> bool:
    """A short answer whose point is that a search for faults came up empty, and not that a tool ran well."""
    said = re.search(r"\b(?:found|find|identified|detected|LGTM|looks? good|to (?:report|flag))\b", text, re.I)
    return len(text) < _EDGE and (says_none(text) or bool(said and not _TOOL.search(text[: said.start()])))


def says_nothing_serious(text: str) -> bool:
    return bool(re.search(rf"\bno {_SERIOUS}(?:[ /]\w+){{0,3}} {_PROBLEM}\b", text, re.I))


def says_some(text: str) -> bool:
    """Whether the text speaks of a number of findings."""
    return bool(_SOME.search(text))


def opens_with_count(text: str) -> bool:
    return bool(re.search(r"\b(?:found|identified|spotted)\b", text[:200], re.I)) and says_some(text[:200])


def verdict_of(text: str) -> str:
    """What the last verdict line says."""
    return next(reversed(_VERDICT.findall(text)), "")


def calls_itself_review(text: str) -> bool:
    return bool(_REVIEW.search(text[:_EDGE]))


def reports_other_job(text: str) -> bool:
    """Whether the text opens as an account of changes made, a plan or an exploration."""
    opening = text[:_EDGE]
    job = min(filter(None, (_OWN_WORK.search(opening), _OTHER_JOB.search(opening))), key=_start, default=None)
    review = _REVIEW.search(opening)
    if job and job.re is _OWN_WORK:
        return not (review and opening.lstrip().startswith("#") and "\n" not in opening[: review.end()].strip())
    return bool(job and not (review and review.start() <= job.start()))


def _start(match: re.Match[str]) -> int:
    return match.start()


def is_re_review(text: str) -> bool:
    return bool(_RE_REVIEW.search(text[:_EDGE]))


def raises_something_new(text: str) -> bool:
    return bool(_STILL_OPEN.search(text))


def describes_defect(text: str) -> bool:
    return bool(_DEFECT.search(text))
