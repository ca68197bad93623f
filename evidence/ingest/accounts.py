"""Merges two accounts of one run, as the context of its dispatch holds them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from evidence.agents import agent_key
from evidence.wire.fields import Record
from evidence.wire.kinds import RunRecord, Tokens
from evidence.wire.records import TOKEN_KINDS

_SPEND = (*TOKEN_KINDS, "usage")
_REQUEST = ("subagent_type", "description", "workflow", "prompt_version", "branch", "folder")


def account_of(record: RunRecord) -> Record:
    """Only what the record knows."""
    told: Record = dict(record)
    account = {name: told[name] for name in ("subagent_type", "description")}
    for name in (*_REQUEST, "job", "model", "ended_at", "unfinished", "usage"):
        if told.get(name):
            account[name] = told[name]
    if tokens := record["tokens"] or _summed(account.get("usage", {})):
        account |= {kind: tokens[kind] for kind in TOKEN_KINDS}
    for name in ("excluded", "adjusted"):
        if told.get(name) is not None:
            account[name] = sorted(map(agent_key, told[name]))
    reader = record.get("reader", 0)
    if reader or record.get("job"):
        account["standing"] = [reader, record.get("saw_prompt", False), "job" in account, "ended_at" in account]
    if reader and (tokens or "ended_at" in account):
        account["reader"] = reader
    return account


def knows_role_better(new: Mapping[str, Any], old: Mapping[str, Any]) -> bool:
    """Between equals the later account wins, since the project may have named its roles anew."""
    return bool(new.get("standing", []) >= old.get("standing", []))


def merge_accounts(old: Record, new: Record) -> Record:
    merged = new | old
    better, worse = (new, old) if knows_role_better(new, old) else (old, new)
    first, second = (better, worse) if "standing" in better else (old, new)
    for name in _REQUEST:
        if name in merged:
            merged[name] = first.get(name) or second.get(name, "")
    _copy(merged, better, "job", "standing")
    further, behind = (new, old) if _progress(new) >= _progress(old) else (old, new)
    _copy(merged, further, "reader", "unfinished")
    if model := further.get("model") if TOKEN_KINDS[0] in further else old.get("model"):
        merged["model"] = model
    if further.get("reader") != behind.get("reader"):
        # A newer reader may find that fewer tokens were the run's own.
        _copy(merged, further, *_SPEND)
        _copy(merged, further if "ended_at" in further else behind, "ended_at")
        return merged
    for name in (*TOKEN_KINDS, "ended_at"):
        if name in merged:
            merged[name] = max(old.get(name, 0), new.get(name, 0))
    _copy(merged, further if "usage" in further else behind, "usage")
    return merged


def _progress(account: Mapping[str, Any]) -> tuple[bool, int, int, bool]:
    """The account that saw more of the run knows how it ended. One without tokens never saw its transcript."""
    tokens = sum(account.get(kind, 0) for kind in TOKEN_KINDS)
    return TOKEN_KINDS[0] in account, account.get("reader", 0), tokens, "ended_at" in account


def _copy(merged: Record, account: Mapping[str, Any], *names: str) -> None:
    """These are as that account has them, or lacks them."""
    for name in names:
        if name in account:
            merged[name] = account[name]
        else:
            merged.pop(name, None)


def _summed(usage: Mapping[str, Tokens]) -> Tokens | None:
    if not usage:
        return None
    return {kind: sum(tokens[kind] for tokens in usage.values()) for kind in TOKEN_KINDS}
