"""Reads the end of a transcript, at a cost that does not grow with its size. On the fast path."""

import os
from _collections_abc import Iterator

from signals.base.fastjson import JsonObject, as_dict, as_list, as_text, loads
from signals.base.timestamps import parse_utc

FORK_FRAME = "<fork-boilerplate>"
FIRST_READ_BYTES = 32 * 1024
CONTEXT_TAIL_BYTES = 2 * 1024 * 1024
SKILL_TAIL_BYTES = 256 * 1024
SHORTEST_REAL_ID = 20
# The client's own side requests. Their files replay the main thread before their one reply.
SIDE_FILES = ("agent-aside_question", "agent-acompact", "agent-aprompt_suggestion")
CONTEXT_FIELDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class ContextSize:
    """A context size and when it held. `reply` names the reply that gave it; a compaction's figure has none."""

    def __init__(self, tokens: int, at: float, reply: str = "") -> None:
        self.tokens, self.at, self.reply = tokens, at, reply


class Replies:
    """Tells one thread's replies apart. Each is several lines with one id, but some gateways give all the same id.

    `last` is plain JSON, so that a hook can keep it.
    """

    def __init__(self, last: JsonObject | None = None) -> None:
        self.last = dict(last or {})

    def note_result(self) -> None:
        self.last["is_answered"] = True

    def key_of(self, entry: JsonObject) -> str:
        """The same for a copy of the reply in another file."""
        message, last = as_dict(entry.get("message")), self.last
        name = as_text(message.get("id")) or as_text(entry.get("uuid"))
        now = {"id": name, "request": entry.get("requestId"), "stop": message.get("stop_reason")}
        now["context"] = sum_tokens(message.get("usage"), CONTEXT_FIELDS)
        if not name or name != last.get("id") or (last.get("is_answered") and self._is_another(now)):
            number = last.get("number", 0) + 1 if name == last.get("id") or not name else 0
            last = {"key": f"{name}:{now['context']}:{number}", "number": number}
        self.last = now | {"key": last["key"], "number": last["number"]}
        return str(last["key"])

    def _is_another(self, now: JsonObject) -> bool:
        """A tool may be answered while the reply that called it is still arriving."""
        last = self.last
        if now["request"] != last["request"] or now["context"] != last["context"] or now["stop"] == "end_turn":
            return True
        return bool(last["stop"]) and not now["request"] and len(now["id"]) < SHORTEST_REAL_ID


def last_reading(path: str) -> ContextSize | None:
    for entry in _last_entries(path, CONTEXT_TAIL_BYTES, b'"usage"', b'"compact_boundary"'):
        if entry.get("type") == "system" and entry.get("subtype") == "compact_boundary":
            return ContextSize(sum_tokens(entry.get("compactMetadata"), ("postTokens",)), _written_at(entry, path))
        message = reply_of(entry)
        if tokens := context_tokens(message.get("usage")):  # API errors report none
            return ContextSize(tokens, _written_at(entry, path), f"{as_text(message.get('id'))[:100]}:{tokens}")
    return None


def last_skill(path: str) -> str:
    for entry in _last_entries(path, SKILL_TAIL_BYTES, b'"Skill"'):
        for block in map(as_dict, reversed(as_list(reply_of(entry).get("content")))):
            if block.get("type") == "tool_use" and block.get("name") == "Skill":
                return as_text(as_dict(block.get("input")).get("skill"))
    return ""


def last_words(path: str) -> str:
    """The text of the last reply's last block, in a transcript of either kind."""
    for entry in _last_entries(path, SKILL_TAIL_BYTES, b'"assistant"', of_any_thread=True):
        if message := reply_of(entry):
            return text_of(message.get("content"))
    return ""


def reply_of(entry: JsonObject) -> JsonObject:
    """The model's message. Other kinds of line have a `message` too."""
    return as_dict(entry.get("message")) if entry.get("type") == "assistant" else {}


def text_of(content: object) -> str:
    """A message's or a result's content is text, or a list of blocks."""
    return (as_text(content) or "\n".join(as_text(as_dict(block).get("text")) for block in as_list(content))).strip()


def context_tokens(usage: object) -> int:
    """A reply that consulted an advisor took several passes, and its usage is their sum. The context is the last."""
    for iteration in reversed(as_list(as_dict(usage).get("iterations"))):
        if as_dict(iteration).get("type") in ("message", "fallback_message"):
            return sum_tokens(iteration, CONTEXT_FIELDS) or sum_tokens(usage, CONTEXT_FIELDS)
    return sum_tokens(usage, CONTEXT_FIELDS)


def extra_passes(usage: object) -> list[JsonObject]:
    """Those that are billed but are not in a reply's own figures, such as an attempt that a model declined partway."""
    passes = [as_dict(one) for one in as_list(as_dict(usage).get("iterations"))]
    extra = [one for one in passes if one.get("type") in ("advisor_message", "compaction")]
    if any(one.get("type") == "fallback_message" for one in passes):
        extra += [one for one in passes if one.get("type") == "message" and token_count(one.get("output_tokens"))]
    return extra


def sum_tokens(usage: object, fields: tuple[str, ...]) -> int:
    return sum(map(token_count, map(as_dict(usage).get, fields)))


def token_count(value: object) -> int:
    """A gateway in front of the API may send `7.0` or `"7"`."""
    try:
        count = int(value) if isinstance(value, int | float | str) else 0
    except (OverflowError, ValueError):
        return 0
    return count if 0 < count < 10**9 else 0


def parse_entry(line: bytes) -> JsonObject:
    """Empty for a line that is damaged or still being written."""
    try:
        return as_dict(loads(line)) if line.rstrip().endswith(b"}") else {}
    except ValueError:
        return {}


def _last_entries(path: str, limit: int, *marks: bytes, of_any_thread: bool = False) -> Iterator[JsonObject]:
    """The main thread's lines that hold one of `marks`, last first."""
    for block in _blocks_backwards(path, limit):
        if not any(mark in block for mark in marks):
            continue
        for line in reversed(block.split(b"\n")):
            if any(mark in line for mark in marks):
                entry = parse_entry(line)
                if of_any_thread or not entry.get("isSidechain"):
                    yield entry


def _blocks_backwards(path: str, limit: int) -> Iterator[bytes]:
    """Blocks of whole lines from the file's last `limit` bytes, each larger than the one before."""
    if not os.path.isfile(path):
        return
    try:
        with open(path, "rb", buffering=0) as file:
            end = file.seek(0, os.SEEK_END)
            floor, size, cut = max(0, end - limit), FIRST_READ_BYTES, b""
            while end > floor:
                start = max(floor, end - size)
                block = os.pread(file.fileno(), end - start, start) + cut
                cut, _, block = block.partition(b"\n") if start else (b"", b"", block)
                yield block
                end, size = start, min(size * 2, FIRST_READ_BYTES * 8)
    except OSError:
        return


def _written_at(entry: JsonObject, path: str) -> float:
    return parse_utc(entry.get("timestamp")) or os.stat(path).st_mtime
