"""Which findings a check refutes."""

from __future__ import annotations

import re

from hooks.fates.events import Check
from hooks.fates.matching import Index
from hooks.fates.watches import Watch

MAX_TEXT = 12_000
MIN_FIT = 0.35

_VERDICT = re.compile(
    r"\b(?P<no>REFUTED|FALSE[ _]POSITIVE|INVALID|REJECTED|NOT (?:CONFIRMED|VALID|REAL))\b"
    r"|\b(?:CONFIRMED|PLAUSIBLE|TRUE[ _]POSITIVE|VALID)\b"
    r"|(?i:\b(?:verdict|result|conclusion|status)\W{1,9}"
    r"(?:(?P<named_no>refuted|false.positive|invalid|rejected|not )|\w))"
    r"|(?i:\"(?:is_?real|is_?valid|real|valid|validated|confirmed)\": ?(?:(?P<field_no>false)|true))"
    r"|(?i:\"(?:refuted|is_?false_?positive)\": ?(?:(?P<field_yes>true)|false))"
)
_SCORE = re.compile(r"(?i)\b(?:score|confidence)\W{1,9}(?:is |of )?(\d{1,3})(?![\d.]\d)(?: ?(?:/|out of) ?(100|10))?")
_IN_PROSE = re.compile(r"(?i)^\W*refuted\b|\b(?:is|it's) (?:a false positive|not a (?:real )?(?:bug|issue|problem))")
_PART = re.compile(r"\n(?=#{1,4} |\*{0,2}(?:\w+ )?#?\d{1,2}[.):]|\|)|(?<=\}),\s*(?=\{)")


def refuted_by(check: Check, index: Index) -> list[Watch]:
    """A check of one finding has it in its prompt. A check of several repeats each beside its verdict."""
    prompt, answer = check.prompt[:MAX_TEXT], check.answer[:MAX_TEXT]
    parts = [part for part in _PART.split(answer) if _VERDICT.search(part)]
    if len({_refutes(part, prompt) for part in parts}) > 1 or len(parts) > 2:
        texts = [part[:400] for part in parts if _refutes(part, prompt)]
        return [index.watches[number] for text in texts for number in index.about([text])]
    if not _refutes(answer, prompt):
        return []
    fits: dict[int, float] = {}
    for paragraph in prompt.splitlines():
        for number, fit in index.fits(paragraph).items():
            fits[number] = max(fit, fits.get(number, 0))
    bar = max(MIN_FIT, 0.8 * max(fits.values(), default=0))
    return [index.watches[number] for number, fit in fits.items() if fit >= bar]


def _refutes(answer: str, prompt: str) -> bool:
    if verdict := _VERDICT.search(answer):
        return any(verdict.groupdict().values())
    if score := _SCORE.search(answer) or re.fullmatch(r"\W*(\d{1,3})()\W*", answer):
        scale = int(score[2] or (10 if re.search(r"\b[01] ?(?:-|to) ?10\b", prompt) else 100))
        return int(score[1]) < scale / 2
    return _IN_PROSE.search(answer) is not None
