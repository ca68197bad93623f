"""Finds the finding that a person means by a few of its words."""

from __future__ import annotations

import re
from collections.abc import Sequence

from evidence.listing import FindingRow
from signals.base.refusal import Refusal

SEARCHED_FINDINGS = 500  # the newest
SHOWN_CANDIDATES = 5
NEEDED_SHARE = 0.6
STEM_LENGTH = 5
_FILLER = frozenset({"a", "about", "an", "finding", "in", "is", "of", "on", "one", "that", "the", "this", "to", "with"})


def is_id_or_label(name: str) -> bool:
    """`42`, `#42`, `P1-2`, `F3`, `SEC-A`."""
    return bool(re.fullmatch(r"#?\d+|[A-Za-z]{1,12}[-_.]?\d[\w.-]*|[A-Z]+-[A-Z]+", name.strip()))


def may_be_a_word(name: str) -> bool:
    """`md5`, `log4j` and `utf-8` look like labels, and may be what a finding is about."""
    return bool(re.fullmatch(r"[A-Za-z]{2,12}-?\d+[a-z]*", name.strip()))


def finding_meant(name: str, findings: Sequence[FindingRow]) -> FindingRow:
    """`findings` are newest first. Of several that fit equally, those of the newest review are meant."""
    name = name.strip()
    fitting = [row for row in findings if name.removeprefix("#") == str(row["id"])]
    fitting = fitting or [row for row in findings if name.lower() == row["label"].lower()]
    if not fitting and not name.removeprefix("#").isdecimal():
        fitting = _naming(name, findings) if is_id_or_label(name) else _best_fits(_stems(name), findings)
    if not fitting:
        raise Refusal(f'No recent finding fits "{name}". `findings` lists them with their ids.')
    newest = [row for row in fitting if row["review"] == fitting[0]["review"]]
    if len(newest) > 1:
        listed = "; ".join(f"#{row['id']} by {row['agent']}: {row['title']}" for row in newest[:SHOWN_CANDIDATES])
        raise Refusal(f'Several findings fit "{name}". Give the id of one. {listed}')
    return newest[0]


def _naming(name: str, findings: Sequence[FindingRow]) -> list[FindingRow]:
    """Those whose title or file holds it as it is written. A mistyped label must not fit by its parts."""
    word = re.compile(rf"\b{re.escape(name)}\b", re.IGNORECASE)
    return [row for row in findings if word.search(f"{row['title']} {row['file']}")]


def _best_fits(wanted: set[str], findings: Sequence[FindingRow]) -> list[FindingRow]:
    """Those with the most of the wanted words. A tie goes to the one with more of them in its title or its file."""
    fits = []
    for row in findings:
        in_title = wanted & _stems(f"{row['title']} {row['file']}")
        anywhere = in_title | (wanted & _stems(row["detail"] or ""))
        if anywhere and len(anywhere) >= NEEDED_SHARE * len(wanted):
            fits.append(((len(anywhere), len(in_title)), row))
    best = max((fit for fit, _ in fits), default=None)
    return [row for fit, row in fits if fit == best]


def _stems(text: str) -> set[str]:
    words = set(re.findall(r"[^\W_]+", text.lower())) - _FILLER
    return {word.removesuffix("s")[:STEM_LENGTH] for word in words}
