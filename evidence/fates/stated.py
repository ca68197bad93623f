"""Fates that are stated in a set form: by the outcomes in a tool's input, and by checks."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evidence.fates.timeline import Outcome
from evidence.faults import same_file, terms_of
from evidence.findings import Finding
from evidence.wire.records import FateName

MAX_TEXT = 12_000
MAX_PART = 400
# A text is about the finding whose title it repeats best, if it holds this share of it.
MIN_SHARE = 0.5
USUAL_SCALES = (1, 5, 10, 100)
OUTCOMES: dict[str, FateName] = {"fixed": "fixed", "skipped": "dismissed", "no_change_needed": "dismissed"}

# A match is a check's answer. It refutes if a named group took part, and else confirms.
_ANSWER = re.compile(
    r"\bNOT (?:REFUTED|A FALSE[ _]POSITIVE)\b|\b(?P<no>REFUTED|FALSE[ _]POSITIVE|NOT CONFIRMED)\b"
    r"|\b(?:CONFIRMED|PLAUSIBLE)\b|(?i:\bverdict\W{1,9}(?:(?P<named>refuted|false.positive)|\w))"
    r"|(?i:\"(?:is_?real|is_?valid|real|valid|confirmed)\": ?(?:(?P<unreal>false)|true))"
    r"|(?i:\"(?:refuted|is_?false_?positive)\": ?(?:(?P<false>true)|false))"
)
_SCORE = re.compile(
    r"(?i)(?:\b(?:score|confidence)\W{1,9}|\A\W*+(?=[\d./%]++\W*\Z))"
    r"(?P<points>\d{1,3}(?:\.\d{1,9})?+)(?!\d)(?: ?(?P<percent>%)| ?(?:/|out of) ?(?P<top>\d{1,3}))?"
)
_SCALE = re.compile(r"(?i)(?:(?<!lines )(?<![\w:.])[01] ?(?:[-–]|to|and) ?|out of )(100|10|5)\b")
_PART = re.compile(r"\n(?=#{1,4} |\*{0,2}(?:\w+ )?#?\d{1,2}[.):]|\|)|(?<=\}),\s*(?=\{)")


class Check(NamedTuple):
    """A run that was asked to confirm or refute findings."""

    at: float
    prompt: str
    answer: str


def refuted_by(check: Check, findings: Sequence[Finding]) -> Iterator[tuple[int, str]]:
    """Positions, each with the words that refute it. A check of several findings repeats each beside its answer."""
    prompt, answer = check.prompt[:MAX_TEXT], check.answer[:MAX_TEXT]
    parts = {part: _refutation(part, prompt) for part in _PART.split(answer) if _ANSWER.search(part)}
    # A check of one finding may give its answer twice, at its start and at its end.
    if len(parts) > 2 or len(set(map(bool, parts.values()))) > 1:
        for part, quote in parts.items():
            yield from ((position, quote) for position in _repeated_in([part[:MAX_PART]], findings) if quote)
    elif quote := _refutation(answer, prompt):
        yield from ((position, quote) for position in _repeated_in(prompt.splitlines(), findings))


def meant_by(outcome: Outcome, findings: Sequence[Finding]) -> list[int]:
    """Its words decide, else its file and line, if only one finding is there."""
    there = [
        position
        for position, finding in enumerate(findings)
        if outcome.line and finding.line == outcome.line and same_file(finding.file, outcome.file)
    ]
    named = _repeated_in([outcome.text], findings)
    return [position for position in named if position in there] or (there if len(there) == 1 else named)


def _repeated_in(texts: list[str], findings: Sequence[Finding]) -> list[int]:
    said = [terms_of(text) for text in texts]
    shares = []
    for finding in findings:
        title = terms_of(finding.title)
        shares.append(max((len(title & terms) for terms in said), default=0) / max(len(title), 2))
    least = max([MIN_SHARE, *shares])
    return [position for position, share in enumerate(shares) if share >= least]


def _refutation(answer: str, prompt: str) -> str:
    """The words in which the answer refutes, if it does. A score must be below the middle of its scale."""
    if stated := _ANSWER.search(answer):
        return stated[0] if any(stated.groupdict().values()) else ""
    score = _SCORE.search(answer)
    if not score:
        return ""
    # The scale is the answer's, else the prompt's. Else the smallest that holds the score, so doubt refutes nothing.
    given = [int(score["top"] or 100)] if score["percent"] or score["top"] else map(int, _SCALE.findall(prompt))
    top = next((top for top in (*given, *USUAL_SCALES) if float(score["points"]) <= top), 0)
    return score[0] if float(score["points"]) < top / 2 else ""
