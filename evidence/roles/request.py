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
        self.opening = words_of(self.prompt.lstrip()[:OPENING_LENGTH])

    def sentences(self, count: int) -> list[list[str]]:
        """The first few of the prompt, where a heading or a label counts as one."""
        found: list[list[str]] = [[]]
        for word in self.opening:
            if word != BREAK:
                found[-1].append(word)
            elif found[-1]:
                found.append([])
        return [sentence for sentence in found[:count] if sentence]

    def mentions(self, *texts: str) -> int:
        """How many of these the prompt holds."""
        return sum(text in self.prompt for text in texts)
