"""Works out a run's columns from what was told of it, and writes its rows of the log."""

from collections.abc import Mapping, Sequence

from evidence.agents import ROLE_PREFIX, agent_key, agent_name, built_in_type
from evidence.costs.rates import by_model
from evidence.findings import Finding as Reported
from evidence.findings import report_of
from evidence.models import Event, Evidence, Job, ReadBy, Run
from evidence.roles import OTHER, REVIEW, assign, renamed
from evidence.totals.sessions import LoadedSession
from evidence.wire.fields import Record
from evidence.wire.records import BASES, FILE_BASES, FINAL_MESSAGE, TOKEN_KINDS

COUNT_KEYS = ("finding_count", "p0_count", "p1_count", "p2_count", "p3_count")
# How the log's keys begin: for a call, for a subagent whose call is unknown, and for a row of the bash plugin.
CALL, NO_CALL, IMPORTED = "run:", "agent:", "imported:"
BASH_PLUGIN = "bash plugin"  # the basis of a result that it recorded
_TRUST = (BASH_PLUGIN, *BASES)

Roles = Mapping[str, str]  # as `Project.roles` gives them


def standing_result(run: Run) -> Record | None:
    """The most trusted reading of its report's layout that knows the findings, and that no newer reader contradicts."""
    standing, newest = [], 0
    for result in _by_trust(run):
        if result["basis"] == FINAL_MESSAGE and run.ended_at and run.reader > result["reader"]:
            continue  # it read the run to its end, and would have told of a report
        if result["reader"] >= newest or result["basis"] == BASH_PLUGIN:
            standing.append(result)
            newest = max(newest, result["reader"])
    return max(standing, key=lambda result: result["findings"] is not None, default=None)


def reported_findings(run: Run) -> list[Record]:
    """Of a run that has been described."""
    source = run.reading if run.has_read_findings else standing_result(run)
    return source["findings"] if source and run.is_readable else []


def describe_run(run: Run, source: str, roles: Roles) -> None:
    result = standing_result(run)
    run.reviewer_before_renames, run.job, run.workflow = _role(run, result, roles)
    run.name = renamed(run.reviewer_before_renames, roles)
    run.agent, run.source = agent_key(run.name), source
    run.tokens = sum(tokens_by_kind(run).values()) or None  # 0.2 stored the zeros of a gateway that reports none
    run.usage = run.usage if run.tokens else {}
    knows_findings = result is not None and result["findings"] is not None
    wrote_report = result is not None and result["basis"] in FILE_BASES and (knows_findings or result["status"])
    run.unfinished = run.was_cut_short and not wrote_report
    is_finished_review = run.job == Job.REVIEW and not run.unfinished
    run.is_readable = is_finished_review and (knows_findings or run.has_read_findings)
    run.read_by = ReadBy.MODEL.value if run.reading else ReadBy.LAYOUT.value if run.is_readable else ""
    costs = [cost for cost in run.reading["costs"].values() if cost is not None] if run.reading else []
    run.reading_cost = sum(sorted(costs)) if costs else None
    _sum_up(run, [result, *_by_trust(run)] if result and is_finished_review else [])


def count_findings(run: Run) -> None:
    """A verdict file may give their number alone."""
    counts: list[int | None] = [None] * len(COUNT_KEYS)
    if run.is_readable:
        ranks = [finding.severity for finding in run.real_findings]
        counts = [len(ranks), *map(ranks.count, range(4))]
    elif run.job == Job.REVIEW and not run.unfinished and standing_result(run):
        counts[0] = next(filter(None, (result["count"] for result in _by_trust(run))), None)
    run.finding_count, run.p0_count, run.p1_count, run.p2_count, run.p3_count = counts


def tokens_by_kind(run: Run) -> dict[str, int]:
    return {kind: sum(spent.get(kind, 0) for spent in run.usage.values()) for kind in TOKEN_KINDS}


def _by_trust(run: Run) -> list[Record]:
    return [run.results[basis] for basis in reversed(_TRUST) if basis in run.results]


def _role(run: Run, result: Record | None, roles: Roles) -> tuple[str, str, str]:
    """Its reviewer before any rename, its job and its workflow. `result` is what stands of its report."""
    request = run.request or {"is_assigned": False, "workflow": ""}
    reviewer, job, workflow = (_role_as_told if request["is_assigned"] else _role_assigned)(run, request, roles)
    if job is None:
        # 0.1 left no result where it could not read one, so its silence tells nothing.
        may_be_unread = not request["is_assigned"] and not built_in_type(run.given_name)
        job = REVIEW if result or may_be_unread else OTHER
        reviewer = reviewer if job == REVIEW else agent_name(run.subagent_type or reviewer)
    if result and job == REVIEW and _tells_more(result["agent"], reviewer):
        reviewer = result["agent"]
    if run.reading and run.reading["job"] != job:
        job = run.reading["job"]
        if job == REVIEW:
            reviewer = run.reading["agent"] or reviewer
        elif job == OTHER and reviewer.startswith(ROLE_PREFIX):
            reviewer = agent_name(run.subagent_type or reviewer)
    return reviewer, job, workflow


def _role_as_told(run: Run, request: Record, roles: Roles) -> tuple[str, str | None, str]:
    """The laptop saw the prompt, but its checkout may lack a phrase that the project has since named."""
    if roles and built_in_type(kind := run.subagent_type or run.given_name):
        ours, unaided = assign(kind, run.description, roles=roles), assign(kind, run.description)
        if ours.job != OTHER and ours.reviewer != renamed(unaided.reviewer, roles):
            return ours.reviewer, ours.job, request["workflow"]
    return run.given_name, request["job"], request["workflow"]


def _role_assigned(run: Run, request: Record, roles: Roles) -> tuple[str, str | None, str]:
    """0.1 and the bash plugin recorded a type and a description, and no job."""
    ours, unaided = (assign(run.given_name, run.description, skill=request["workflow"], roles=r) for r in (roles, {}))
    reviewer = unaided.reviewer if renamed(unaided.reviewer, roles) == ours.reviewer else ours.reviewer
    has_report_file = any(basis in run.results for basis in FILE_BASES)
    return reviewer, REVIEW if has_report_file else ours.job, ours.workflow


def _tells_more(reported_as: str, reviewer: str) -> bool:
    """A generic subagent that stands in for an agent names its report for that agent."""
    if built_in_type(reviewer):
        return not built_in_type(reported_as)
    return reviewer.startswith(ROLE_PREFIX) and agent_key(reported_as).startswith("fd-")


def _sum_up(run: Run, results: Sequence[Record]) -> None:
    """A verdict file's summary is written for people, so that of the least trusted result comes first."""
    status = next(filter(None, (result["status"] for result in results)), "")
    agreeing = [result["summary"] for result in reversed(results) if (result["status"] or "") == status]
    summary = next(filter(None, agreeing), "")
    if run.is_readable and run.has_read_findings:
        report = report_of([Reported(item["severity"], item["title"]) for item in reported_findings(run)])
        status, summary = report.status or "", report.summary
    # The summary names the run's bead, so it changes only with the status.
    if status != run.status or not run.summary or not results or run.has_read_findings:
        run.status, run.summary = status, summary
    run.detail_path = next(filter(None, (result["detail_path"] for result in results)), "")


def write_log(session: LoadedSession, runs: Sequence[Run]) -> None:
    """Each run's request and its result are a row of the log, for programs that read it."""
    keys = {row.key for row in session.log}
    for run in runs:
        key = call_key(run.tool_use_id, run.run_id)
        name = run.run_id or (key if run.tool_use_id else min(run.report_files.values(), default=""))
        if run.request:
            run.dispatch = run.dispatch or session.add_event(Event.DISPATCH.value, run.name, run.started_at, "")
            own_key = key if run.request["rank"] else None
            _write_row(run, run.dispatch, run.given_name, own_key, _request_context(run), keys)
            run.dispatch.run_id = run.run_id
        if run.results or run.has_read_findings:
            run.verdict = run.verdict or session.add_event(Event.VERDICT.value, run.name, run.started_at, "")
            agent = (standing_result(run) or {}).get("agent", run.given_name)
            own_key = None if list(run.results) == [BASH_PLUGIN] else f"verdict:{agent_key(agent)}:{name}"
            _write_row(run, run.verdict, agent, own_key, _result_context(run, agent), keys)
            run.verdict.run_id = name
            for finding in run.listed_findings:
                finding.verdict = run.verdict


def call_key(tool_use_id: str, run_id: str) -> str:
    return CALL + tool_use_id if tool_use_id else NO_CALL + run_id


def _write_row(run: Run, row: Evidence, source: str, key: str | None, context: Record, keys: set[str]) -> None:
    """Without a key of ours, it has the bash plugin's."""
    imported = run.imported.get(row.event, {})
    if imported.get("context") not in (None, context):
        context["imported"] = imported["context"]
    row.source, row.agent, row.ts, row.context = source, agent_key(source), run.started_at, context
    key = key or imported["key"]
    if row.key != key and not row.key.startswith(f"{key}#"):
        row.key, number = key, 1
        while row.key in keys:  # the turns of one subagent may have only their order to tell them apart
            number += 1
            row.key = f"{key}#{number}"
        keys.add(row.key)


def _request_context(run: Run) -> Record:
    context: Record = {"subagent_type": run.subagent_type, "description": run.description}
    if not (run.request and run.request["rank"]):
        return context
    for name in ("job", "workflow", "model", "prompt_version", "branch", "folder", "unfinished"):
        if value := getattr(run, name):
            context[name] = value
    if run.ended_at:
        context["ended_at"] = run.ended_at.timestamp()
    for name in ("excluded", "adjusted"):
        if (agents := getattr(run, name)) is not None:
            context[name] = agents
    return context | tokens_by_kind(run) | {"usage": by_model(run.usage)} if run.usage else context


def _result_context(run: Run, agent: str) -> Record:
    result, findings = standing_result(run) or {}, run.real_findings
    counts = {name: getattr(run, name) for name in COUNT_KEYS}
    if findings and all(finding.severity is None for finding in findings):
        counts |= dict.fromkeys(COUNT_KEYS[1:])
    convergence = round(sum(finding.convergence for finding in findings) / len(findings), 2) if findings else None
    return counts | {
        "agent": agent,
        "verdict_status": run.status or None,
        "summary": run.summary or None,
        "detail_path": run.detail_path or None,
        "convergence_avg": convergence,
        "basis": result.get("basis"),
        "written_at": result.get("written_at"),
    }
