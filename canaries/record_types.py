"""The records about overrides, as `records.clean_record` leaves them."""

from __future__ import annotations

from typing import Literal, NotRequired, TypedDict

from evidence.wire.fields import Record


class SeenEntry(TypedDict):
    """An entry of a routing file."""

    id: str
    agent: str
    action: str
    change: Record
    is_scoped: bool | None  # None from a laptop too old to say
    created: str
    reason: str
    by: str
    commit: str
    is_unmerged: bool


class RoutingRecord(TypedDict):
    kind: Literal["routing"]
    at: float
    checkout: str
    path: str
    branch: str
    problem: str
    refused_commit: str
    exclusions: list[SeenEntry]
    adjustments: list[SeenEntry] | None  # None from a laptop too old to read them
    proposals: list[SeenEntry]
    is_fresh: NotRequired[bool]  # it has not waited in an outbox, so it is the newest whatever its time says
    in_ci: NotRequired[bool]


class RevertRecord(TypedDict):
    """A revert that was made while the ledger was away."""

    kind: Literal["revert"]
    at: float
    agent: str
    reason: str
    by: str
    blacklist: bool
    entries: list[str] | None  # the ids of the entries that it lifts; None from an older laptop


class OldSample(TypedDict):
    session: str
    at: float
    override_rate: float | None
    fp_rate: float | None
    finding_density: float | None


class OldCanary(TypedDict):
    id: str
    file: str
    commit: str
    applied_at: float
    expires_at: float | None
    window_uses: int
    baseline: dict[str, float | None]
    baseline_window: str
    status: str
    reason: str
    samples: list[OldSample]


class OldModification(TypedDict):
    id: str
    at: float
    tier: str
    type: str
    file: str
    commit: str
    confidence: float
    summary: str
    status: str


class ImportedOverrideRecord(TypedDict):
    kind: Literal["imported_override"]
    agent: str
    modification: OldModification | None
    canaries: list[OldCanary]


class ImportedBlacklistRecord(TypedDict):
    kind: Literal["imported_blacklist"]
    at: float
    agent: str
    reason: str
