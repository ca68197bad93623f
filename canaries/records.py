"""The records about overrides, and the check that a record of any kind passes where it enters."""

from contextlib import suppress
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from canaries.kinds import ADJUSTMENTS, EXCLUDE, MAX_TEXT_LENGTH
from canaries.routing.routing_entries import MAX_ENTRIES
from evidence.wire.fields import (
    Agent,
    BadRecord,
    Checked,
    Flag,
    Moment,
    Record,
    between,
    checked,
    free_text,
    short_label,
)
from evidence.wire.records import EvidenceRecord, Id
from evidence.wire.redaction import clean_text, holds_a_secret
from signals.base.fastjson import as_dict
from signals.base.refusal import Refusal

REASON_LENGTH = 500

Reason = Annotated[str, free_text(REASON_LENGTH)]
Person = Annotated[str, short_label(200)]
EntryId = Annotated[str, short_label(220)]
Commit = Annotated[str, short_label(64)]
FilePath = Annotated[str, short_label(500)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]


class SeenProposal(Checked):
    """An entry of a routing file."""

    id: EntryId = ""
    agent: Agent
    reason: Reason = ""
    by: Person = ""
    is_unmerged: Flag = False  # only a branch other than the default one has it


class SeenEntry(SeenProposal):
    action: Annotated[str, short_label(20)] = ""
    change: Annotated[Record, BeforeValidator(as_dict)] = {}
    is_scoped: Flag | None = None
    created: Annotated[str, short_label(40)] = ""
    commit: Commit = ""


def _exclusions(entries: list[SeenEntry]) -> list[SeenEntry]:
    return [entry.model_copy(update={"action": EXCLUDE.name, "change": {}}) for entry in entries]


def _known_adjustments(entries: list[SeenEntry]) -> list[SeenEntry]:
    """A kind or a change that only a newer laptop accepts must not cost the rest of its record."""
    known = []
    for entry in entries:
        if entry.action in ADJUSTMENTS:
            with suppress(Refusal):
                change = ADJUSTMENTS[entry.action].check(entry.change)
                known.append(entry.model_copy(update={"change": _without_secrets(change)}))
    return known


def _without_secrets(change: Record) -> Record:
    """Text that holds none keeps its lines."""
    for name, value in change.items():
        if isinstance(value, str) and holds_a_secret(value, MAX_TEXT_LENGTH):
            change[name] = clean_text(value, MAX_TEXT_LENGTH)
    return change


class RoutingRecord(Checked):
    kind: Literal["routing"] = "routing"
    at: Moment
    checkout: Annotated[str, short_label(1000)] = ""
    path: FilePath = ""
    branch: Annotated[str, short_label(300)] = ""
    problem: Annotated[str, free_text(500)] = ""
    refused_commit: Annotated[str, free_text(500)] = ""
    is_fresh: Flag = False  # it has not waited in an outbox, so it is the newest whatever its time says
    in_ci: Flag = False
    exclusions: Annotated[list[SeenEntry], Field(max_length=MAX_ENTRIES), AfterValidator(_exclusions)]
    adjustments: Annotated[list[SeenEntry], Field(max_length=MAX_ENTRIES), AfterValidator(_known_adjustments)] = []
    proposals: Annotated[list[SeenProposal], Field(max_length=MAX_ENTRIES)]


class RevertRecord(Checked):
    """A revert that was made while the ledger was away."""

    kind: Literal["revert"] = "revert"
    at: Moment
    agent: Agent
    reason: Reason = ""
    by: Person = ""
    blacklist: Flag = False
    entries: Annotated[list[EntryId], Field(max_length=MAX_ENTRIES)] | None = None  # those that it lifts, if it says


class OldMeans(Checked):
    override_rate: Number | None = None
    fp_rate: Number | None = None
    finding_density: Number | None = None


class OldSample(OldMeans):
    session: Id = ""
    at: Moment


class OldCanary(Checked):
    id: Id = ""
    file: FilePath = ""
    commit: Commit = ""
    applied_at: Moment
    expires_at: Moment | None = None
    window_uses: Annotated[int, between(1, 1000)]
    baseline: OldMeans
    baseline_window: Annotated[str, short_label(100)] = ""
    status: Annotated[str, short_label(30)] = ""
    reason: Annotated[str, free_text(2000)] = ""
    samples: Annotated[list[OldSample], Field(max_length=5000)]


class OldModification(Checked):
    id: Id = ""
    at: Moment
    tier: Annotated[str, short_label(100)] = ""
    type: Annotated[str, short_label(100)] = ""
    file: FilePath = ""
    commit: Commit = ""
    confidence: Number
    summary: Annotated[str, free_text(2000)] = ""
    status: Annotated[str, short_label(30)] = ""


class ImportedOverrideRecord(Checked):
    kind: Literal["imported_override"] = "imported_override"
    agent: Agent
    modification: OldModification | None = None
    canaries: Annotated[list[OldCanary], Field(max_length=100)]


class ImportedBlacklistRecord(Checked):
    kind: Literal["imported_blacklist"] = "imported_blacklist"
    at: Moment
    agent: Agent
    reason: Reason = ""


AnyRecord = EvidenceRecord | RoutingRecord | RevertRecord | ImportedOverrideRecord | ImportedBlacklistRecord
KINDS: dict[str, type[AnyRecord]] = {model.model_fields["kind"].default: model for model in get_args(AnyRecord)}


def parse_record(raw: Any) -> AnyRecord:
    """Raises BadRecord, naming the field. A model was checked when it was built, and is returned as it is."""
    if isinstance(raw, AnyRecord):
        return raw
    kind = raw.get("kind") if isinstance(raw, dict) else None
    if not isinstance(kind, str) or kind not in KINDS:
        raise BadRecord(f"kind must be one of {', '.join(KINDS)}")
    try:
        return checked(KINDS[kind], raw)
    except BadRecord as error:
        raise BadRecord(f"{kind} record: {error}") from None


def clean_record(raw: Any) -> Record:
    """As JSON for an outbox or a server: only the kind's own fields, with free text cleaned."""
    return parse_record(raw).model_dump()
