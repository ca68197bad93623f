"""The records that a session gives once it has been read."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import cast

from pydantic import ValidationError

from canaries.kinds import FINDINGS_INDEX_REQUEST, HEADING
from evidence.agents import built_in_type
from evidence.costs.rates import SEARCH_DOLLARS, plain_name, surcharge
from evidence.fates import Check, session_fates
from evidence.reports.folders import named_folders
from evidence.roles import CHECK
from evidence.transcripts.reading import with_relative_files
from evidence.transcripts.runs import Run
from evidence.transcripts.session import Transcript
from evidence.transcripts.usage import model_id, summed, tokens_of, usage_in_cost_state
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
    result_fields,
    without_details,
)
from hooks.pipeline.definitions import version_on_disk
from hooks.pipeline.place import SessionPlace, shown_path
from signals.base.fastjson import as_number
from signals.base.log import log_error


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
    in_force = place.in_force(started)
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
        prompt_version=_prompt_version(place, run, started),
        tokens=tokens_of(run.usage),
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


def _prompt_version(place: SessionPlace, run: Run, started: float) -> str:
    """A built-in type's prompt is the client's, and says nothing of the reviewer that runs under it."""
    if built_in_type(run.agent_type) or run.given is None:
        return ""
    return run.prompt_version or version_on_disk(str(place.root), run.agent_type, started)


def _verdict_records(place: SessionPlace, run: Run) -> Iterator[VerdictRecord]:
    for answer in run.answers:
        report = with_relative_files(answer.report, [str(place.in_worktree(run.folder).root), run.folder])
        basis, path = ("report", shown_path(Path(answer.path), place.root)) if answer.path else (FINAL_MESSAGE, "")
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
