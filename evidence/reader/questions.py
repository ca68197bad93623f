"""A question for a model: its prompt, its likely cost, and the means to check what comes back."""

import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ValidationError

from evidence.costs.prices import listed_models, listed_rates
from evidence.costs.rates import family_of, newest_of, usual_rates
from evidence.wire.redaction import clean_text

DEFAULT_MODEL = "sonnet"
UNLISTED_PRICE = 3  # dollars per million tokens of input
BYTES_PER_TOKEN = 3
# An answer, with the thinking behind it, grows with what it is about.
LEAST_ANSWER_TOKENS, ANSWER_SHARE = 500, 0.25
USUAL_BYTES_PER_REVIEW, USUAL_BYTES_PER_RUN = 22_000, 8_000  # as in 151 prompts about public sessions
SHORTEST_QUOTE_BYTES = 8

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s+[-+> ]*[\w+/=]{16,})+")


class BadAnswer(Exception):
    """Its text completes "The model's answer was refused: ..."."""


@dataclass(frozen=True)
class Question:
    """`key` names what is asked about, which is paid for once, however its text may change.

    `check` is given the answer as a `schema`, and returns the JSON object to keep of it or raises BadAnswer.
    """

    key: str
    instructions: str
    text: str
    schema: type[BaseModel]
    check: Callable[[Any], dict[str, Any]]
    project: str = ""  # what is kept of the answer is deleted with it

    @property
    def json_schema(self) -> str:
        return json.dumps(self.schema.model_json_schema(), separators=(",", ":"))

    @property
    def whole_prompt(self) -> str:
        closing = f"Answer with one JSON object that fits this schema, and nothing else:\n{self.json_schema}"
        return f"{self.instructions}\n{closing}\n\n{self.text}\n"

    def likely_cost(self, model: str) -> float:
        return _cost(model or DEFAULT_MODEL, 1, len(self.whole_prompt.encode()))

    def checked(self, answer: object) -> dict[str, Any]:
        try:
            return self.check(self.schema.model_validate(answer))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the top"
            raise BadAnswer(f"it does not fit the schema at {place}: {first['msg']}") from None


def likely_cost(reviews: int, runs: int) -> float:
    """Dollars to have the default model read that many reviews of the usual length, with that many runs among them."""
    return _cost(DEFAULT_MODEL, reviews, reviews * USUAL_BYTES_PER_REVIEW + runs * USUAL_BYTES_PER_RUN)


def _cost(model: str, calls: int, prompt_bytes: int) -> float:
    """The client writes each prompt to the cache."""
    rates = listed_rates(model) or listed_rates(newest_of(family_of(model), listed_models()))
    sent = prompt_bytes // BYTES_PER_TOKEN
    answered = calls * LEAST_ANSWER_TOKENS + int(sent * ANSWER_SHARE)
    return (rates or usual_rates(UNLISTED_PRICE)).cost({"cache_creation_input_tokens": sent, "output_tokens": answered})


def without_private_keys(text: str) -> str:
    """They are the only secrets that span lines, so they go before a text is split. It keeps its number of lines."""
    return _PRIVATE_KEY.sub(lambda key: "[REDACTED:private_key]" + "\n" * key[0].count("\n"), text)


def shown(text: str, limit: int) -> str:
    """Others' text for a prompt: on one line, so that it cannot pass for a part of the frame, and without secrets."""
    return clean_text(without_private_keys(text), limit)


@lru_cache(maxsize=1000)
def substance(text: str) -> str:
    """Its letters and digits alone. Models copy those faithfully, but not white space, marks or letter case."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def stands_in(quote: str, source: str) -> bool:
    """A quote may leave words out with an ellipsis. One that is short enough to stand anywhere must be the whole."""
    pieces = [substance(piece) for piece in re.split(r"…|\.{3}", quote)]
    rest = substance(source)
    if max(len(piece.encode()) for piece in pieces) < SHORTEST_QUOTE_BYTES:
        return bool(rest) and "".join(pieces) == rest
    for piece in pieces:
        if (start := rest.find(piece)) < 0:
            return False
        rest = rest[start + len(piece) :]
    return True
