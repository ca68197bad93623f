"""Tokens by kind, and by model and tariff, since each request has a price of its own."""

from collections.abc import Iterable
from dataclasses import dataclass

from evidence.costs.rates import billed_as
from evidence.transcripts.lines import Line, blocks_of
from evidence.transcripts.tail import Replies, context_tokens, extra_passes, token_count
from evidence.wire.records import LONG_CACHE, SEARCHES, TOKEN_KINDS, USAGE_KINDS, Tokens, Usage
from signals.base.fastjson import as_dict, as_number, as_text

UNKNOWN_MODEL = "unknown"
SYNTHETIC_MODEL = "<synthetic>"
CHARACTERS_PER_TOKEN = 4
MOST_CHARACTERS_PER_TOKEN = 12  # a count that implies more is plainly not the reply's final one
# Our kinds, and the client's names for them in a `cost-state` line.
_COST_STATE_KINDS = {
    "input_tokens": "inputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "output_tokens": "outputTokens",
    LONG_CACHE: "cacheCreationEphemeral1hInputTokens",
    SEARCHES: "webSearchRequests",
}


@dataclass
class _Request:
    model: str
    tokens: Tokens
    context: int = 0
    is_fast: bool = False
    is_regional: bool = False
    characters: int = 0  # of its reply
    is_final: bool = False  # whether a line had the usage of the whole reply

    def usage(self) -> Usage:
        """Older clients often wrote only the count of output that a reply began with. Its length then tells more."""
        tokens = self.tokens
        if not self.is_final and tokens["output_tokens"] * MOST_CHARACTERS_PER_TOKEN < self.characters:
            tokens = tokens | {"output_tokens": self.characters // CHARACTERS_PER_TOKEN}
        return {billed_as(self.model, self.context, is_fast=self.is_fast, is_regional=self.is_regional): tokens}


class Spending:
    """A reply is one line per block, each with the usage so far. It counts once, at its largest."""

    def __init__(self) -> None:
        self.replies = Replies()
        self.model = ""  # of the latest reply
        self._requests: dict[tuple[str, int], _Request] = {}

    def count(self, line: Line) -> str:
        """Returns the key of the reply that the line is part of."""
        key, message = self.replies.key_of(line), as_dict(line.get("message"))
        usage = as_dict(message.get("usage"))
        if usage and message.get("model") != SYNTHETIC_MODEL:
            request = self._keep((key, 0), message.get("model"), usage)
            self.model = as_text(message.get("model"))
            request.is_final |= message.get("stop_reason", "") is not None
            if not request.is_final:
                request.characters += sum(map(_characters, blocks_of(line)))
            for number, other in enumerate(extra_passes(usage), 1):
                self._keep((key, number), other.get("model") or message.get("model"), other)
        return key

    def usage(self) -> Usage | None:
        """Unknown if a reply has no tokens at all, as some gateways report."""
        if not all(any(request.tokens.values()) for request in self._requests.values()):
            return None
        return summed(request.usage() for request in self._requests.values())

    def _keep(self, key: tuple[str, int], model: object, usage: Line) -> _Request:
        tokens = {kind: token_count(usage.get(kind)) for kind in TOKEN_KINDS}
        tokens[LONG_CACHE] = token_count(as_dict(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
        tokens[SEARCHES] = token_count(as_dict(usage.get("server_tool_use")).get(SEARCHES))
        request = self._requests.setdefault(key, _Request(model_id(as_text(model)) or UNKNOWN_MODEL, tokens))
        if request.tokens != tokens:
            request.tokens = {kind: max(tokens[kind], request.tokens[kind]) for kind in USAGE_KINDS}
        request.context = max(request.context, context_tokens(usage))
        request.is_fast |= usage.get("speed") == "fast"
        request.is_regional |= usage.get("inference_geo") == "us"
        return request


def _characters(block: Line) -> int:
    return len(as_text(block.get("text")) or as_text(block.get("thinking")) or str(block.get("input") or ""))


def model_id(name: str) -> str:
    """As replies give it. Elsewhere the client adds the size of the window."""
    return name.removesuffix("[1m]")


def usage_in_cost_state(line: Line) -> Usage:
    """A whole session's, of each model that spent any."""
    usage = {}
    for model, spent in as_dict(line.get("modelUsage")).items():
        counts = {kind: as_number(as_dict(spent).get(name)) or 0 for kind, name in _COST_STATE_KINDS.items()}
        if any(counts.values()) and 0 <= min(counts.values()) <= max(counts.values()) < 10**11:
            usage[model] = {kind: int(count) for kind, count in counts.items()}
    return usage


def summed(usages: Iterable[Usage | None]) -> Usage | None:
    total: Usage = {}
    for usage in usages:
        for model, tokens in (usage or {}).items():
            sums = total.setdefault(model, dict.fromkeys(USAGE_KINDS, 0))
            for kind, count in tokens.items():
                sums[kind] += count
    return total or None
