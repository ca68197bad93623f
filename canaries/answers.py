"""What a ledger answers. Keys that are not required are also missing from the answers of an older server."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from evidence.wire.fields import Record


class Forecast(TypedDict):
    decision_date: str | None  # None if it cannot be told
    sentence: str
    warnings: list[str]


class Answer(TypedDict):
    changed: bool  # false where things were already as asked
    warnings: NotRequired[list[str]]
    override_id: NotRequired[int]
    kind: NotRequired[str]
    change: NotRequired[Record]
    entry: NotRequired[Record]
    preview: NotRequired[Record]
    forecast: NotRequired[Forecast]
    was_pending: NotRequired[bool]  # of a revert: no routing file had been seen to hold the override


class LiveOverride(TypedDict):
    agent: str
    kind: str
    change: Record
    entries: list[str]


class Notices(TypedDict):
    alerts: list[Record]  # those that nobody has dealt with
    reverted: list[str]  # the ids of entries that no longer hold
    closed_proposals: list[str]  # the ids of `propose` entries that have been decided or withdrawn
    pending: list[Record]  # entries that wait to be written: only exclusions, since an older laptop takes them for that
    pending_adjustments: NotRequired[list[Record]]
    live: NotRequired[list[LiveOverride]]  # so that a revert can name their entries while the ledger is away
    blacklisted: NotRequired[list[str]]
    role_names: NotRequired[dict[str, str]]  # each renamed role, and its new name
