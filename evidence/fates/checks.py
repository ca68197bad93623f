"""Which findings a check refutes."""

from __future__ import annotations

import re

from evidence.fates.events import Check
from evidence.fates.matching import Index
from evidence.fates.watches import Watch

MAX_TEXT = 12_000
MAX_PART = 400
MIN_FIT = 0.35
NEARLY_THE_BEST = 0.8
USUAL_SCALES = (1, 5, 10, 100)

# A match is a verdict. It refutes if one of the named groups took part, and else confirms.
_VERDICT = re.compile(
    r"\bNOT (?:REFUTED|A FALSE[ _]POSITIVE)\b"
    r"|\b(?P<no>REFUTED|FALSE[ _]POSITIVE|INVALID|REJECTED|NOT (?:CONFIRMED|VALID|REAL))\b"
    r"|\b(?:CONFIRMED|PLAUSIBLE|TRUE[ _]POSITIVE|VALID)\b"
    r"|(?i:\b(?:verdict|result|conclusion|status)\W{1,9}"
    r"(?:(?P<named_no>refuted|false.positive|invalid|rejected|not (?!refuted|(?:a )?false.positive))|\w))"
    r"|(?i:\"(?:is_?real|is_?valid|real|valid|validated|confirmed)\": ?(?:(?P<field_no>false)|true))"
    r"|(?i:\"(?:refuted|is_?false_?positive)\": ?(?:(?P<field_yes>true)|false))"
)
_POINTS = r"(?P<points>\d{1,3}(?:\.\d{1,9})?+)(?!\d)(?: ?(?P<percent>%)| ?(?:/|out of) ?(?P<top>\d{1,3}))?"
_SCORE = re.compile(rf"(?i)\b(?:score|confidence)\W{{1,9}}(?:is |of )?{_POINTS}")
_SCORE_ALONE = re.compile(rf"\W*+{_POINTS}\W*")
_SCALE = re.compile(r"(?i)(?:(?<!lines )(?<![\w:.])[01] ?(?:[-–]|to|and) ?|out of )(100|10|5)\b")
_IN_PROSE = re.compile(r"(?i)^\W*refuted\b|\b(?:is|it's) (?:a false positive|not a (?:real )?(?:bug|issue|problem))")
_PART = re.compile(r"\n(?=#{1,4} |\*{0,2}(?:\w+ )?#?\d{1,2}[.):]|\|)|(?<=\}),\s*(?=\{)")


def refuted_by(check: Check, index: Index) -> list[Watch]:
    """A check of one finding has it in its prompt. A check of several repeats each beside its verdict."""
    prompt, answer = check.prompt[:MAX_TEXT], check.answer[:MAX_TEXT]
    verdicts = [part for part in _PART.split(answer) if _VERDICT.search(part)]
    refuting = [part for part in verdicts if _refutes(part, prompt)]
    # A check of one finding may give its verdict twice, at its start and at its end.
    is_of_several = len(verdicts) > 2 or 0 < len(refuting) < len(verdicts)
    numbers: list[int] = []
    if is_of_several:
        for part in refuting:
            numbers += index.about([part[:MAX_PART]])
    elif _refutes(answer, prompt):
        numbers = _asked_about(prompt, index)
    return [index.watches[number] for number in numbers]


def _asked_about(prompt: str, index: Index) -> list[int]:
    """The finding that fits a line of the prompt best, and its repeats."""
    fits: dict[int, float] = {}
    for line in prompt.splitlines():
        for number, fit in index.fits(line).items():
            fits[number] = max(fit, fits.get(number, 0))
    least = max(MIN_FIT, NEARLY_THE_BEST * max(fits.values(), default=0))
    return [number for number, fit in fits.items() if fit >= least]


def _refutes(answer: str, prompt: str) -> bool:
    if verdict := _VERDICT.search(answer):
        return any(verdict.groupdict().values())
    if score := _SCORE.search(answer) or _SCORE_ALONE.fullmatch(answer):
        return float(score["points"]) < _top_of_scale(score, prompt) / 2
    return _IN_PROSE.search(answer) is not None


def _top_of_scale(score: re.Match[str], prompt: str) -> int:
    """From the answer, else from the prompt. Else the smallest that holds the score, so that doubt refutes nothing."""
    if score["percent"] or score["top"]:
        return int(score["top"] or 100)
    asked = [int(top) for top in _SCALE.findall(prompt)]
    return next((top for top in [*asked, *USUAL_SCALES] if float(score["points"]) <= top), 0)
