"""The records that a session gives once it has been read."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple, Self, cast

from pydantic import ValidationError

from canaries.kinds import FINDINGS_INDEX_REQUEST, HEADING
from evidence.agents import built_in_type
from evidence.confidence import Confidence, read_confidence
from evidence.costs.rates import SEARCH_DOLLARS, plain_name, surcharge
from evidence.fates import Check, session_fates
from evidence.project_files import review_folders
from evidence.reports.folders import AgentResult, named_folders, read_folders
from evidence.roles import CHECK
from evidence.transcripts.reading import with_relative_files
from evidence.transcripts.runs import Run
from evidence.transcripts.session import Transcript
from evidence.transcripts.usage import model_id, summed, usage_in_cost_state
from evidence.wire.fields import Record
from evidence.wire.records import (
    FINAL_MESSAGE,
    READER,
    SEARCHES,
    EvidenceRecord,
    JobName,
    RatesRecord,
    ReviewRecord,
    RunRecord,
    SessionRecord,
    VerdictRecord,
    digest,
    result_fields,
    without_details,
)
from hooks.pipeline.definitions import version_on_disk
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_number, as_text
from signals.base.files import read_object
from signals.base.log import log_error
from signals.base.refusal import Refusal
from signals.base.session_state import state_path

# A file may be stamped a moment after the event that tells of it.
WRITE_SLACK_SECONDS = 2


class InForce(NamedTuple):
    """The agents that a checkout excluded and adjusted, up to a time. None where that is not known."""

    until: float = 0
    excluded: list[str] | None = None
    adjusted: list[str] | None = None


@dataclass(frozen=True)
class SessionPlace:
    session: str
    root: Path
    overrides: Sequence[InForce] = (InForce(),)  # oldest first
    review_folders: Sequence[str] = field(default_factory=review_folders)
    source: Literal["local", "ci"] = "local"
    head_ref: str = ""  # the branch of a job's pull request, whose checkout is on none
    settings_root: str = ""  # the checkout whose settings hold, where `root` may have been deleted

    @property
    def roles(self) -> dict[str, str]:
        return self._settings.reviewer_roles

    @cached_property
    def stores_details(self) -> bool:
        """Settings that are gone may have said no."""
        return self._settings.store_finding_details and bool(self.settings_root or os.path.isdir(self.root))

    def in_worktree(self, folder: str) -> Self:
        """The same session, in the worktree that `folder` is in: a session's root stays on its first checkout."""
        if folder != str(self.root) and os.path.isdir(folder):
            checkout = find_checkout(folder)
            if checkout.git_folder and checkout.main == find_checkout(str(self.root)).main:
                return replace(self, root=Path(checkout.root), settings_root=self.settings_root or str(self.root))
        return self

    def reviews(self, at: float, synthesis_id: str = "", named: Sequence[Path] = ()) -> list[ReviewRecord]:
        """With no synthesis, this is a sweep of the usual folders for runs that ended without an event."""
        usual = [self.root / folder for folder in self.review_folders]
        if named:
            # A synthesis that names a folder of reports still writes its verdict files to the first usual one.
            usual = [folder for folder in usual[:1] if folder != named[0]]
        records, found_by = [], "synthesis" if synthesis_id else "sweep"
        review = {"session": self.session, "at": at, "id": synthesis_id, "found_by": found_by}
        # Verdict files come first, since their summaries are written for people.
        for folders, is_named in ((usual, False), (named[:1], True)):
            found = read_folders([folder for folder in folders if os.path.isdir(folder)], inside=self.root).results
            results = [_result_of_file(one, self.root) for one in found if one.written_at <= at + WRITE_SLACK_SECONDS]
            if results:
                records.append(ReviewRecord.model_validate(review | {"named": is_named, "results": results}))
        return records

    @cached_property
    def _settings(self) -> Confidence:
        return read_confidence(self.settings_root or str(self.root))[0]


def recorded_project(session: str) -> str:
    """The project that this machine's hooks put a session in lately, or "". It outlasts the session's folder."""
    return as_text(read_object(state_path(session, ".project")).get("project"))


def _shown_path(path: Path, root: Path) -> str:
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def review_by_hand(folder: Path, root: Path, session_id: str | None, now: float) -> tuple[Record, list[str]]:
    """The record for `record_verdicts`, and why any file was skipped."""
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Give the folder that holds the agents' reports.")
    reading = read_folders([folder.resolve()])
    if not reading.results:
        why = " ".join(reading.skipped)
        raise Refusal(f"{folder} holds no review output: no AGENT.md, AGENT.json or findings.json. {why}")
    results = [_result_of_file(found, root) for found in reading.results]
    # Without file times, which a fresh clone changes.
    identity = digest([(r["agent"], r["detail_path"], r["status"], r["summary"], r["findings"]) for r in results])
    record = {"kind": "review", "session": session_id, "at": now, "id": identity, "found_by": "hand", "named": True}
    return record | {"results": results}, reading.skipped


def _result_of_file(found: AgentResult, root: Path) -> Record:
    return result_fields(found.agent, found.basis, found.written_at, found.report, _shown_path(found.path, root))


def session_record(session: str, at: float, state: str, checkout: str = "", source: str = "local") -> Record:
    return {"kind": "session", "session": session, "at": at, "state": state, "checkout": checkout, "source": source}


def transcript_records(
    place: SessionPlace, transcript: Transcript, swept: Sequence[ReviewRecord] = (), *, has_ended: bool = True
) -> list[EvidenceRecord]:
    """In the order in which they must be stored. `swept` is what hooks found in the session's review folders."""
    runs, verdicts, reviews, checks = list[RunRecord](), list[VerdictRecord](), list(swept), []
    for run in transcript.runs:
        try:
            if run.started is not None:
                runs.append(_run_record(place, run, run.started, transcript, has_ended))
            verdicts += _verdict_records(place, run)
            if run.ended and run.is_synthesis:
                reviews += _synthesis_records(place, run, run.ended)
        except ValidationError as error:
            transcript.bad_runs += 1
            log_error(f"A run in {transcript.path} cannot be stored: its {error.errors()[0]['loc'][-1]} is not valid.")
        if run.job == CHECK and run.ended and not run.unfinished and run.report_text:
            checks.append(Check(run.ended, run.follow_up or run.prompt, run.report_text))
    by_time = attrgetter("at")
    records: list[EvidenceRecord] = [*runs, *sorted(verdicts, key=by_time), *sorted(reviews, key=by_time)]
    if place.source != "ci":
        records += session_fates(place.session, transcript.path, records, checks)
    if not place.stores_details:  # every finding and fate passes through here, so none of theirs leaves the machine
        records = [record.model_validate(without_details(record.model_dump())) for record in records]
    if transcript.started is not None:
        start = session_record(place.session, transcript.started, "started", str(place.root), place.source)
        records.insert(0, SessionRecord.model_validate(start))
    return [*records, *_rates_records(transcript)]


def _run_record(place: SessionPlace, run: Run, started: float, transcript: Transcript, has_ended: bool) -> RunRecord:
    is_going = run.unfinished and not run.has_returned and not has_ended
    in_force = next((overrides for overrides in place.overrides if started <= overrides.until), place.overrides[-1])
    version = ""  # a built-in type's prompt is the client's, and says nothing of the reviewer that runs under it
    if not built_in_type(run.agent_type) and run.given is not None:
        version = run.prompt_version or version_on_disk(str(place.root), run.agent_type, started)
    return RunRecord(
        session=place.session,
        at=started,
        ended_at=None if is_going else run.ended or (started if run.unfinished else None),
        tool_use_id=run.tool_use_id,
        run_id=run.run_id,
        agent=run.reviewer,
        job=cast(JobName | None, run.job),
        workflow=run.workflow,
        saw_prompt=run.saw_prompt,
        subagent_type=run.agent_type,
        description=run.description,
        model=model_id(run.model),
        prompt_version=version,
        usage=run.usage,
        unfinished=run.unfinished and not is_going,
        branch=place.head_ref if place.head_ref and place.source == "ci" else run.branch,
        folder=run.folder,
        excluded=in_force.excluded,
        adjusted=in_force.adjusted,
        # A forked session's transcript repeats its origin's runs, but its hooks do not.
        maybe_copied=run.tool_use_id not in transcript.stand_ins.roles,
        guided=None if run.given is None else HEADING in run.given or FINDINGS_INDEX_REQUEST in run.given,
        reader=READER,
    )


def _verdict_records(place: SessionPlace, run: Run) -> Iterator[VerdictRecord]:
    for answer in run.answers:
        report = with_relative_files(answer.report, [str(place.in_worktree(run.folder).root), run.folder])
        basis, path = ("report", _shown_path(Path(answer.path), place.root)) if answer.path else (FINAL_MESSAGE, "")
        ids = {"session": place.session, "tool_use_id": run.tool_use_id, "run_id": run.run_id}
        result = result_fields(run.reviewer, basis, answer.at, report, path)
        yield VerdictRecord.model_validate(result | ids | {"at": run.started or answer.at})


def _synthesis_records(place: SessionPlace, run: Run, ended: float) -> list[ReviewRecord]:
    """A synthesis finds nothing itself, but names the folder that holds the reviewers' reports."""
    place = place.in_worktree(run.folder)
    text = "\n".join([run.prompt, *(message for _, message in run.endings)])
    return place.reviews(ended, run.run_id or run.tool_use_id, named_folders(text, place.root))


def _rates_records(transcript: Transcript) -> Iterator[RatesRecord]:
    """What the client says that each model's tokens cost, unless it guessed. A surcharge counts as more tokens."""
    if transcript.last_seen is None or transcript.cost_state.get("hasUnknownModelCost"):
        return
    seen = summed([transcript.surcharged.usage(), *(run.usage for run in transcript.runs if not run.is_main_thread)])
    for model, tokens in usage_in_cost_state(transcript.cost_state).items():
        cost = as_number(transcript.cost_state["modelUsage"][model].get("costUSD")) or 0
        cost -= SEARCH_DOLLARS * tokens.pop(SEARCHES)
        for billed, own in (seen or {}).items():
            if plain_name(billed) != plain_name(model):
                continue
            if (factor := surcharge(billed)) is None:
                return
            tokens = {kind: count + round(own[kind] * (factor - 1)) for kind, count in tokens.items()}
        if 0 < cost < 10**9:
            yield RatesRecord(at=transcript.last_seen, model=model_id(model), usage=tokens, cost_usd=cost)
