"""The records that carry evidence from a laptop to the database. Sending one twice changes nothing.

Stored outboxes and older laptops send them too, so a record may gain fields but never lose or change one.
Times are seconds since 1970.
"""

import hashlib
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from evidence.confidence import clean_settings
from evidence.findings import MAX_FINDINGS, Report, Status
from evidence.wire.fields import (
    Agent,
    Checked,
    Flag,
    Moment,
    Record,
    SessionId,
    between,
    free_text,
    opaque,
    short_label,
)
from evidence.wire.redaction import clean_text
from signals.base.fastjson import as_dict

TOKEN_KINDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
# The part of `cache_creation_input_tokens` that is kept for an hour, which costs more.
LONG_CACHE = "cache_creation_1h_input_tokens"
SEARCHES = "web_search_requests"
USAGE_KINDS = (*TOKEN_KINDS, LONG_CACHE, SEARCHES)

JobName = Literal["review", "check", "other"]
FateName = Literal["fixed", "dismissed", "left", "open"]
# What can show a fate, least trusted first. A person's mark comes before them all.
FateBasis = Literal["", "edit", "words", "edit+words", "check", "tool", "model", "commit"]
# Where a result's counts came from, least trusted first.
Basis = Literal["verdict file", "findings.json", "final message", "report"]
CorrectionReason = Literal["agent_wrong", "deprioritized", "already_fixed"]
PlainMark = Literal["useful", "fixed", "left", "not_a_finding"]  # none of these corrects the reviewer
FATES, FATE_BASES, BASES = map(get_args, (FateName, FateBasis, Basis))
REASONS, PLAIN_MARKS = get_args(CorrectionReason), get_args(PlainMark)
USEFUL = "useful"
FINAL_MESSAGE = "final message"
FILE_BASES = tuple(basis for basis in BASES if basis != FINAL_MESSAGE)

MAX_RESULTS = 1000
MAX_MODELS = 20
# Raise it when transcripts or reports are read differently: what a newer reader saw replaces what an older one did.
READER = 3

Tokens = dict[str, int]  # by kind
Usage = dict[str, Tokens]  # by model


def _web_address(value: str) -> str:
    """Pages link to it."""
    return value if value.startswith(("https://", "http://")) else ""


def _of_kinds(names: tuple[str, ...]) -> BeforeValidator:
    return BeforeValidator(lambda given: {n: given.get(n) or 0 for n in names} if isinstance(given, dict) else given)


Id = Annotated[str, short_label(150)]
Line = Annotated[str, free_text(300)]
ModelName = Annotated[str, short_label(100)]
Reader = Annotated[int, between(0, 10**6)]
Dollars = Annotated[float, between(0, 10**9)]
Agents = Annotated[list[Agent], Field(max_length=1000)]
_Counts = dict[str, Annotated[int, between(0, 10**12)]]
_Spent = Annotated[_Counts, _of_kinds(USAGE_KINDS)]


class SessionRecord(Checked):
    kind: Literal["session"] = "session"
    session: SessionId
    at: Moment
    state: Literal["started", "seen", "ended"]
    checkout: Annotated[str, short_label(1000)] = ""
    source: Literal["local", "ci", "pr"] = "local"
    receipt: Annotated[str, short_label(100)] = ""  # by which a later import knows that it can skip the session


class RunIds(Checked):
    """Which run something tells of."""

    tool_use_id: Id = ""  # the call that started or resumed it
    run_id: Id = ""  # the subagent's


class RunRecord(RunIds):
    """One whole account of a run's request and spend."""

    kind: Literal["run"] = "run"
    session: SessionId
    at: Moment
    agent: Agent  # the reviewer
    subagent_type: Annotated[str, short_label(200)] = ""
    description: Annotated[str, free_text(500)] = ""
    job: JobName | None = None  # None where the request tells nothing, so that the answer decides
    workflow: Annotated[str, short_label(200)] = ""
    saw_prompt: Flag = False  # such an account knows the reviewer and the job better
    model: ModelName = ""
    prompt_version: Annotated[str, short_label(64)] = ""
    tokens: Annotated[_Counts, _of_kinds(TOKEN_KINDS)] | None = None  # where `usage` does not split them
    usage: Annotated[dict[ModelName, _Spent], Field(max_length=MAX_MODELS)] | None = None
    ended_at: Moment | None = None
    unfinished: Flag = False
    branch: Annotated[str, short_label(300)] = ""
    folder: Annotated[str, short_label(1000)] = ""
    excluded: Agents | None = None
    adjusted: Agents | None = None  # agents whose model or guidance its checkout overrode
    guided: Flag | None = None  # whether it got a team's guidance; only its own transcript tells
    maybe_copied: Flag = False  # from the session that this one was forked from
    reader: Reader = 0


def _under_title(text: str, info: ValidationInfo, limit: int = 1000) -> str:
    """It may be only the finding's title that speaks of a secret."""
    return clean_text(text, limit, info.data.get("title", ""))


class ReportedFinding(Checked):
    severity: Annotated[int, between(0, 3)] | None = None
    title: Line = ""
    detail: Annotated[str, AfterValidator(_under_title)] = ""
    label: Annotated[str, short_label(40)] = ""
    file: Line = ""
    line: Annotated[int, between(0, 10**9)] | None = None
    url: Annotated[str, short_label(500), AfterValidator(_web_address)] = ""
    convergence: Annotated[int, between(1, 1000)] | None = None


class Result(Checked):
    """One whole reading of the layout of one agent's report."""

    agent: Agent
    basis: Basis
    written_at: Moment
    status: Status | None = None
    summary: Line = ""
    detail_path: Annotated[str, free_text(500)] = ""
    count: Annotated[int, between(1, MAX_FINDINGS)] | None = None  # where only the number of findings is known
    findings: Annotated[list[ReportedFinding], Field(max_length=MAX_FINDINGS)] | None = None  # None if unknown
    reader: Reader = 0


class VerdictRecord(Result, RunIds):
    kind: Literal["verdict"] = "verdict"
    session: SessionId
    at: Moment  # when its run began


class ReviewRecord(Checked):
    """The files in a folder of review output."""

    kind: Literal["review"] = "review"
    session: SessionId | None = None
    at: Moment
    id: Id = ""
    found_by: Literal["synthesis", "sweep", "hand"]
    named: Flag = False
    results: Annotated[list[Result], Field(max_length=MAX_RESULTS)]


class FateEvidence(Checked):
    """What a person can check a fate by."""

    quote: Annotated[str, free_text(200)] = ""
    by: Literal["model", "person", "edit", "commit"]
    at: Moment | None = None
    file: Line = ""


def _quote_under_title(evidence: FateEvidence, info: ValidationInfo) -> FateEvidence:
    return evidence.model_copy(update={"quote": _under_title(evidence.quote, info, 200)})


class SeenFate(Checked):
    position: Annotated[int, between(0, MAX_FINDINGS)]  # in its report, from 0
    title: Line = ""
    fate: FateName
    basis: FateBasis = ""
    evidence: Annotated[FateEvidence, AfterValidator(_quote_under_title)] | None = None


class FatesRecord(RunIds):
    """What became of some of a run's findings. Of two that tell of one finding, the one with the later `at` holds."""

    kind: Literal["fates"] = "fates"
    session: SessionId
    at: Moment
    findings: Annotated[list[SeenFate], Field(max_length=MAX_FINDINGS)]
    reader: Reader = 0


class ReadFinding(ReportedFinding):
    fault: Annotated[int, between(0, 10**9)] | None = None  # equal within its record for one problem
    fate: FateName = "open"
    evidence: Annotated[FateEvidence, AfterValidator(_quote_under_title)] | None = None


class ReadRun(RunIds):
    job: JobName
    agent: Agent | None = None  # the reviewer, if it is a review
    findings: Annotated[list[ReadFinding], Field(max_length=MAX_FINDINGS)] | None = None


class ReadingRecord(Checked):
    """A model's reading of one review. It outranks every `verdict` and `fates`; of two, the later `at` holds."""

    kind: Literal["reading"] = "reading"
    session: SessionId
    at: Moment
    id: Id  # a digest of what was read
    model: ModelName = ""
    cost_usd: Dollars | None = None
    runs: Annotated[list[ReadRun], Field(max_length=MAX_RESULTS)]


class RatesRecord(Checked):
    kind: Literal["rates"] = "rates"
    at: Moment
    model: ModelName = ""
    usage: _Spent
    cost_usd: Dollars


class CorrectionRecord(Checked):
    """A correction, or another mark."""

    kind: Literal["correction"] = "correction"
    id: Id = ""
    at: Moment
    agent: Agent
    reason: Literal[CorrectionReason, PlainMark]
    session: SessionId | None = None
    current_session: SessionId | None = None
    finding: Annotated[str, short_label(40)] = ""
    note: Annotated[str, free_text(500)] = ""
    by: Annotated[str, short_label(200)] = ""


class ImportedRecord(Checked):
    """A row of the bash plugin's evidence."""

    kind: Literal["imported"] = "imported"
    session: SessionId
    at: Moment
    id: Id = ""
    agent: Agent
    event: Annotated[str, short_label(100)] = ""
    reason: Annotated[str, short_label(100)] = ""
    context: Annotated[Record, BeforeValidator(lambda value: as_dict(opaque(value)))] = {}


class SettingsRecord(Checked):
    kind: Literal["settings"] = "settings"
    at: Moment
    name: Annotated[str, short_label(200)] = ""
    values: Annotated[Record, BeforeValidator(clean_settings), Field(validate_default=True)] = {}
    warnings: Annotated[list[Line], Field(max_length=50)] = []


EvidenceRecord = (
    SessionRecord
    | RunRecord
    | VerdictRecord
    | ReviewRecord
    | FatesRecord
    | ReadingRecord
    | RatesRecord
    | CorrectionRecord
    | ImportedRecord
    | SettingsRecord
)


def result_fields(agent: str, basis: str, written_at: float, report: Report, detail_path: str = "") -> Record:
    """One agent's result, as `verdict` and `review` records hold it."""
    told = {"agent": agent, "basis": basis, "written_at": written_at, "detail_path": detail_path, "reader": READER}
    # `record_verdicts` knows a folder again by a digest of these, in this order.
    names = ("severity", "title", "detail", "label", "file", "line", "convergence")
    findings = [{name: getattr(finding, name) for name in names} for finding in report.findings or ()]
    return vars(report) | told | {"findings": None if report.findings is None else findings}


def without_details(told: Record) -> Record:
    """A record of any kind, or a part of one, for a project whose `store_finding_details` is off."""
    bare = told | {name: blank for name, blank in (("detail", ""), ("evidence", None)) if told.get(name)}
    for name in ("results", "runs", "findings"):
        if told.get(name):
            bare[name] = list(map(without_details, told[name]))
    return bare


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]
