"""The status report in words, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from canaries.records import METRICS
from evidence.wire.fields import Record
from signals.base.home import command_line
from signals.base.text import counted

BAR_WIDTH = 20
CLOSED_SHOWN = 10


def status_lines(report: Record, *, name_projects: bool) -> Iterator[str]:
    """What needs a decision comes first. With `name_projects`, each next step works from any folder."""
    canaries = report["canaries"]
    alerts = [canary for canary in canaries if _is_open_alert(canary)]
    active = [canary for canary in canaries if canary["status"] == "active"]
    closed = [canary for canary in canaries if canary["status"] != "active" and not _is_open_alert(canary)]
    blocks = [
        *(list(_canary_lines(canary, name_projects)) for canary in alerts),
        *(proposal_lines(proposal, name_project=name_projects) for proposal in report["proposals"]),
        *([pending["text"]] for pending in report["pending"]),
        *(list(_canary_lines(canary, name_projects)) for canary in active + closed[:CLOSED_SHOWN]),
    ]
    if len(closed) > CLOSED_SHOWN:
        blocks.append([f"{len(closed) - CLOSED_SHOWN} older canaries are left out; --json has them all."])
    if not canaries:
        blocks.append(_first_step(report))
    for index, block in enumerate(blocks):
        yield from ["", *block] if index else block


def proposal_lines(proposal: Record, *, name_project: bool) -> list[str]:
    approve, keep = (_command(action, proposal, name_project) for action in ("approve", "keep"))
    return [
        f"Proposal in {proposal['project']}: exclude {proposal['agent']}",
        *(f"  {proposal[part]}" for part in ("reason", "saves", "loses")),
        f"  To exclude it: {approve}",
        f"  To keep it: {keep}",
    ]


def progress_bar(done: int, target: int) -> str:
    filled = min(BAR_WIDTH * done // max(target, 1), BAR_WIDTH)
    return f"[{'#' * filled}{'-' * (BAR_WIDTH - filled)}] {done}/{target} uses"


def _is_open_alert(canary: Record) -> bool:
    return canary["status"] == "alert" and not canary["acknowledged_at"]


def _canary_lines(canary: Record, name_project: bool) -> Iterator[str]:
    state = (
        "ALERT"
        if _is_open_alert(canary)
        else canary["status"].replace("_", " ").replace("alert", "alert, acknowledged")
    )
    since = canary["applied_at"][:10]
    yield f"{canary['agent']} in {canary['project']}: {state} (canary {canary['id']}, since {since})"
    left = "" if canary["days_left"] is None else f", {counted(canary['days_left'], 'day')} left"
    yield f"  {progress_bar(canary['uses_so_far'], canary['target_uses'])}{left}"
    if canary["verdict_reason"]:
        yield f"  {canary['verdict_reason']}"
    yield from (f"  - {figure}" for figure in _figures(canary))
    if _is_open_alert(canary):
        yield f"  To bring the agent back: {_command('revert', canary, name_project)}"
        yield f"  To keep it excluded: {_command('acknowledge', canary, name_project)}"
    elif canary["status"] == "active":
        yield "  Next: keep reviewing as usual. Each session that runs an agent becomes a sample."
    elif canary["status"] in ("inconclusive", "expired_unused") and canary["in_force"]:
        yield f"  The override stands, no longer watched. To lift it: {_command('revert', canary, name_project)}"


def _figures(canary: Record) -> list[str]:
    if canary["metrics"]:
        return [
            metric["sentence"] for metric in canary["metrics"] if metric["sentence"] not in canary["verdict_reason"]
        ]
    pairs = {name: (canary[f"baseline_{name}"], canary[f"avg_{name}"]) for name in METRICS}
    return [f"{name}: {before} → {after}" for name, (before, after) in pairs.items() if None not in (before, after)]


def _first_step(report: Record) -> list[str]:
    if report["has_evidence"]:
        return [
            "No canaries yet. One starts when you exclude an agent.",
            f"  To compare the agents: {command_line('quality')}",
            f"  To exclude one: {command_line('override', 'apply', 'AGENT')}",
        ]
    return [
        "No canaries yet, and no agent's run is recorded here.",
        f"  Sessions are recorded once the hooks are wired: {command_line('install')}",
        f"  To bring in past ones: {command_line('import_transcripts')}",
    ]


def _command(action: str, subject: Record, name_project: bool) -> str:
    return command_line(
        "override", action, subject["agent"], *(["--project", subject["project_key"]] if name_project else [])
    )
