"""Tokens by model and kind."""

from __future__ import annotations

from collections.abc import Iterable

from evidence.transcripts.lines import Line
from evidence.transcripts.tail import advisor_passes, token_count
from evidence.wire.records import LONG_CACHE, TOKEN_KINDS, USAGE_KINDS, Tokens, Usage
from signals.base.fastjson import as_dict, as_number, as_text

UNKNOWN_MODEL = "unknown"
SYNTHETIC_MODEL = "<synthetic>"
# Our kinds of token, and the client's names for them in a `cost-state` line.
_COST_STATE_KINDS = {
    "input_tokens": "inputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "output_tokens": "outputTokens",
    LONG_CACHE: "cacheCreationEphemeral1hInputTokens",
}


class Spending:
    """A reply is one line per block, each with the usage so far. It counts once, at its largest."""

    def __init__(self) -> None:
        self._replies: dict[tuple[str, int], tuple[str, Tokens]] = {}

    def count(self, reply_id: str, message: Line) -> None:
        usage = as_dict(message.get("usage"))
        if not usage or message.get("model") == SYNTHETIC_MODEL:
            return
        self._keep((reply_id, 0), message.get("model"), usage)
        for number, advice in enumerate(advisor_passes(usage), 1):
            self._keep((reply_id, number), advice.get("model"), advice)

    def usage(self) -> Usage | None:
        return summed({model: tokens} for model, tokens in self._replies.values())

    def _keep(self, key: tuple[str, int], model: object, usage: Line) -> None:
        tokens = {kind: token_count(usage.get(kind)) for kind in TOKEN_KINDS}
        tokens[LONG_CACHE] = token_count(as_dict(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
        if key in self._replies and (earlier := self._replies[key][1]) != tokens:
            tokens = {kind: max(tokens[kind], earlier[kind]) for kind in USAGE_KINDS}
        self._replies[key] = (model_id(as_text(model)) or UNKNOWN_MODEL, tokens)


def model_id(name: str) -> str:
    """As replies give it. Elsewhere the client adds the size of the window."""
    return name.removesuffix("[1m]")


def usage_in_cost_state(line: Line) -> Usage:
    """A whole session's, of each model that spent any."""
    usage = {}
    for model, spent in as_dict(line.get("modelUsage")).items():
        counts = {kind: as_number(as_dict(spent).get(name)) or 0 for kind, name in _COST_STATE_KINDS.items()}
        if any(counts.values()) and min(counts.values()) >= 0:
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


def tokens_of(usage: Usage | None) -> Tokens | None:
    """Of all models together."""
    if usage is None:
        return None
    return {kind: sum(tokens[kind] for tokens in usage.values()) for kind in TOKEN_KINDS}
