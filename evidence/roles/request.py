"""A dispatch, read into words once. On the fast path."""

from __future__ import annotations

from evidence.roles.words import BREAK, words_of

MAX_DESCRIPTION = 300
# A prompt says who the agent is at its start. What follows is often a diff, whose words mean nothing here.
OPENING_LENGTH = 500
MAX_PROMPT = 6000
# How the text of a guidance override begins. It is no part of what the run was asked.
GUIDANCE_OPENINGS = ("Guidance from this project's team:", "End your report with a list of all your findings, one on")


def without_guidance(prompt: str) -> str:
    for opening in GUIDANCE_OPENINGS:
        prompt = prompt.partition("\n\n" + opening)[0]
    return prompt


class Request:
    def __init__(self, description: str, prompt: str) -> None:
        self.description = words_of(description[:MAX_DESCRIPTION])
        self.prompt = without_guidance(prompt)[:MAX_PROMPT].lower()
        self._sentences: list[list[str]] | None = None  # many descriptions tell all, and then it is not read

    def sentences(self, count: int) -> list[list[str]]:
        """The first few of the prompt, where a heading or a label counts as one."""
        if self._sentences is None:
            opening = " ".join(words_of(self.prompt.lstrip()[:OPENING_LENGTH]))
            self._sentences = [sentence.split() for sentence in opening.split(BREAK) if sentence.strip()]
        return self._sentences[:count]

    def mentions(self, *texts: str) -> int:
        """How many of these the prompt holds."""
        return sum(text in self.prompt for text in texts)
