"""The records as types, so that mypy checks whatever makes or stores one. `records` has the checks that they pass.

A sender may leave out a field that is not required. A record that has passed its check has every field.
Times are seconds since 1970.
"""

from typing import Any, Literal, NotRequired, TypedDict

Tokens = dict[str, int]  # by kind
Usage = dict[str, Tokens]  # by model


class SessionRecord(TypedDict):
    kind: Literal["session"]
    session: str
    at: float
    state: str  # started, seen or ended
    checkout: NotRequired[str]
    source: NotRequired[str]  # local or ci
    receipt: NotRequired[str]  # by which a later import knows that it can skip the session


class RunRecord(TypedDict):
    """One account of a run. Its ids say which run; two accounts of it may differ in all else."""

    kind: Literal["run"]
    session: str
    at: float
    agent: str  # the reviewer
    tool_use_id: NotRequired[str]  # the call that started or resumed it
    run_id: NotRequired[str]
    subagent_type: NotRequired[str]
    description: NotRequired[str]
    job: NotRequired[str | None]  # None where the request tells nothing, so that the answer decides
    workflow: NotRequired[str]
    saw_prompt: NotRequired[bool]  # such an account knows the reviewer and the job better
    model: NotRequired[str]
    prompt_version: NotRequired[str]
    tokens: NotRequired[Tokens | None]  # of all its models together
    usage: NotRequired[Usage | None]
    ended_at: NotRequired[float | None]
    unfinished: NotRequired[bool]
    branch: NotRequired[str]
    folder: NotRequired[str]
    excluded: NotRequired[list[str] | None]
    adjusted: NotRequired[list[str] | None]  # agents whose model or guidance its checkout overrode
    maybe_copied: NotRequired[bool]  # from the session that this one was forked from
    reader: NotRequired[int]


class ReportedFinding(TypedDict):
    severity: int | None
    title: str
    detail: NotRequired[str]
    label: NotRequired[str]
    file: NotRequired[str]
    line: NotRequired[int | None]
    convergence: NotRequired[int | None]


class Result(TypedDict):
    """What one report of one agent comes to."""

    agent: str
    basis: str
    written_at: float
    status: NotRequired[str | None]
    summary: NotRequired[str]
    detail_path: NotRequired[str]
    count: NotRequired[int | None]  # where only the number of findings is known
    findings: NotRequired[list[ReportedFinding] | None]  # None where they are unknown
    reader: NotRequired[int]


class VerdictRecord(Result):
    kind: Literal["verdict"]
    session: str
    at: float  # when its run began
    run_id: NotRequired[str]
    tool_use_id: NotRequired[str]


class ReviewRecord(TypedDict):
    """The files in a folder of review output."""

    kind: Literal["review"]
    session: str | None
    at: float
    id: str
    found_by: str  # synthesis, sweep or hand
    named: NotRequired[bool]
    results: list[Result]


class SeenFate(TypedDict):
    position: int  # in its report, from 0
    title: str
    fate: str
    basis: str


class FatesRecord(TypedDict):
    """What became of some of a run's findings. Of two that tell of one finding, the one with the later `at` holds."""

    kind: Literal["fates"]
    session: str
    at: float
    run_id: NotRequired[str]
    tool_use_id: NotRequired[str]
    findings: list[SeenFate]
    reader: NotRequired[int]


class RatesRecord(TypedDict):
    kind: Literal["rates"]
    at: float
    model: str
    usage: Tokens
    cost_usd: float


class CorrectionRecord(TypedDict):
    kind: Literal["correction"]
    id: str
    at: float
    agent: str
    reason: str
    session: NotRequired[str | None]
    current_session: NotRequired[str | None]
    finding: NotRequired[str]
    note: NotRequired[str]
    by: NotRequired[str]


class ImportedRecord(TypedDict):
    """A row of the bash plugin's evidence."""

    kind: Literal["imported"]
    session: str
    at: float
    id: str
    agent: str
    event: str
    reason: NotRequired[str]
    context: dict[str, Any]


class SettingsRecord(TypedDict):
    kind: Literal["settings"]
    at: float
    name: str
    values: dict[str, Any]
    warnings: list[str]


EvidenceRecord = (
    SessionRecord
    | RunRecord
    | VerdictRecord
    | ReviewRecord
    | FatesRecord
    | RatesRecord
    | CorrectionRecord
    | ImportedRecord
    | SettingsRecord
)
