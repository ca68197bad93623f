"""What a session's subagents have spent, read from their transcripts a piece at a time. On the fast path.

The ledger holds a line of `REPLY TOKENS` each time a reply is first seen or has grown. Reading a line of a
transcript twice therefore never counts twice, and the ledger is opened only when a transcript has grown.
"""

import os

from evidence.agents import AGENT_TOOLS
from evidence.transcripts.tail import (
    FORK_FRAME,
    SIDE_FILES,
    Replies,
    extra_passes,
    parse_entry,
    reply_of,
    sum_tokens,
    text_of,
)
from signals.base.fastjson import JsonObject, as_dict, as_text
from signals.base.files import file_name, list_folder, remove
from signals.base.log import log_warning
from signals.base.session_state import LockedState, state_path
from signals.live import budget
from signals.live.interband import BUDGET, setting

BUDGET_VARIABLE = "INTERSTAT_TOKEN_BUDGET"
ORDINARY_READ_BYTES = 1024 * 1024
SETTLING_READ_BYTES = 256 * 1024 * 1024
SPEND_FIELDS = ("input_tokens", "cache_creation_input_tokens", "output_tokens")
MAX_LINE_BYTES = 2 * 1024 * 1024
MAX_DEPTH = 3
STATE: JsonObject = {"offsets": {}, "replies": {}}  # for each transcript, how far it is read, and its last reply


def track_budget(payload: JsonObject, now: float, can_tell: bool) -> list[str]:
    session_id, event = payload["session_id"], payload.get("hook_event_name")
    path, limit = state_path(session_id, ".budget.json"), setting(-1, BUDGET_VARIABLE)
    if limit <= 0:
        if event == "SessionStart" and limit < 0 and (given := os.environ.get(BUDGET_VARIABLE)):
            log_warning(f"The token budget is off: {BUDGET_VARIABLE} must be digits, not {given!r}")
        if event == "SessionStart" and os.path.exists(path):
            remove(BUDGET.path(session_id))
        return []
    with LockedState(path, budget.STATE | STATE) as state:
        _update_spend(state, payload)
        budget.publish_budget(session_id, state, limit, now)
        if event == "SessionStart":
            budget.export_remaining(state, limit, os.environ.get("CLAUDE_ENV_FILE", ""))
        return budget.take_messages(state, limit) if can_tell else []


def _update_spend(state: JsonObject, payload: JsonObject) -> None:
    """What is left unread waits for the next event. At a subagent's end and on resuming the total must be complete."""
    transcript, own = as_text(payload.get("transcript_path")), as_text(payload.get("agent_transcript_path"))
    folder = os.path.join(transcript.removesuffix(".jsonl"), "subagents")
    names = _transcripts(folder, MAX_DEPTH) if transcript else []
    # A subagent's own transcript, which SubagentStop names, need not be in the session's folder.
    if os.path.isabs(own) and not own.startswith(f"{folder}/"):
        names.append(own)
    state["offsets"] = dict.fromkeys(names, 0) | state["offsets"]
    settles = payload.get("hook_event_name") in ("SessionStart", "SubagentStop")
    allowance = SETTLING_READ_BYTES if settles or payload.get("tool_name") in AGENT_TOOLS else ORDINARY_READ_BYTES
    ledger = state_path(payload["session_id"], ".ledger")
    try:
        _catch_up(state, folder, ledger, allowance)
    except ValueError:  # the transcripts hold all that a damaged ledger did
        remove(ledger)
        state.update(offsets=dict.fromkeys(state["offsets"], 0), spent=0)
        _catch_up(state, folder, ledger, allowance)


def _catch_up(state: JsonObject, folder: str, ledger: str, allowance: int) -> None:
    offsets, lasts, found = dict(state["offsets"]), dict(state["replies"]), dict[bytes, int]()
    for name, offset in offsets.items():
        try:
            size = os.path.getsize(path := os.path.join(folder, name))
            start = offset if isinstance(offset, int) and 0 <= offset <= size else 0
            if start < size and allowance > 0 and os.path.isfile(path):
                replies = Replies(as_dict(lasts.get(name)) if start else None)
                offsets[name] = _read_replies(path, start, allowance, replies, found)
                lasts[name] = replies.last
                allowance -= offsets[name] - start
        except OSError:  # one transcript that cannot be read must not hide the others
            continue
    state.update(offsets=offsets, replies=lasts)
    if found:
        state["spent"] = _enter(ledger, state["spent"], found)


def _transcripts(folder: str, depth: int) -> list[str]:
    names = []
    for name in list_folder(folder):
        if name.startswith("agent-") and name.endswith(".jsonl"):
            names.append(name)
        elif depth > 1 and "." not in name:
            names += [f"{name}/{inner}" for inner in _transcripts(f"{folder}/{name}", depth - 1)]
    return names


def _read_replies(path: str, start: int, allowance: int, replies: Replies, found: dict[bytes, int]) -> int:
    """Returns where to go on from, which is before a last line that may not be whole yet."""
    offset, own = start, dict[bytes, int]()
    is_side_request = os.path.basename(path).startswith(SIDE_FILES)
    with open(path, "rb", buffering=64 * 1024) as file:
        file.seek(start)
        while (offset - start < allowance or is_side_request) and (line := file.readline(MAX_LINE_BYTES)):
            if b'"usage"' in line and reply_of(entry := parse_entry(line)):
                if is_side_request:
                    own.clear()
                usage, key = reply_of(entry).get("usage"), file_name(replies.key_of(entry)).encode()
                tokens = sum(sum_tokens(part, SPEND_FIELDS) for part in [usage, *extra_passes(usage)])
                own[key] = max(tokens, own.get(key, 0))
            elif b'"tool_result"' in line:
                replies.note_result()
            if own and FORK_FRAME.encode() in line and _starts_a_fork(parse_entry(line)):
                own.clear()  # a copy of its parent's reply
            if not line.endswith(b"\n") and len(line) < MAX_LINE_BYTES:
                break
            offset += len(line)
    for key, tokens in own.items():
        found[key] = max(tokens, found.get(key, 0))
    return offset


def _starts_a_fork(entry: JsonObject) -> bool:
    return entry.get("type") == "user" and text_of(as_dict(entry.get("message")).get("content")).startswith(FORK_FRAME)


def _enter(ledger: str, spent: int, found: dict[bytes, int]) -> int:
    """Returns the new total. Raises ValueError if the ledger does not add up to the old one."""
    with open(os.open(ledger, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        words = file.read().split()
        known = dict(zip(words[::2], map(int, words[1::2]), strict=True))
        if sum(known.values()) != spent:
            raise ValueError("the ledger is not as it was left")
        grown = {key: tokens for key, tokens in found.items() if tokens > known.get(key, 0)}
        file.write(b"".join(b"%s %d\n" % reply for reply in grown.items()))
    return sum((known | grown).values())
