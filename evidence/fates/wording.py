"""Tells quickly whether a text has one of several wordings."""

from __future__ import annotations

import re
from collections.abc import Sequence


class Wording:
    """A search tries its pattern at every character, so each is run only on text that holds one of its cues.

    A rule is its cues, joined by `|`, and its pattern. Whatever the pattern matches must hold one of the cues.
    """

    def __init__(self, *rules: tuple[str, str], at_start: Sequence[str] = ()) -> None:
        self.at_start = re.compile("|".join(at_start)) if at_start else None
        self.cued = [(cue, re.compile(pattern)) for cues, pattern in rules for cue in cues.split("|")]

    def is_in(self, text: str) -> bool:
        for cue, pattern in self.cued:
            if cue in text and pattern.search(text):
                return True
        return bool(self.at_start and self.at_start.match(text))
