"""The status report in words, for a terminal."""

from collections.abc import Iterable, Iterator

from canaries.judge.figures import effect_of
from canaries.judge.threshold import METRICS
from canaries.kinds import EXCLUDE, KINDS, Words
from evidence.wire.fields import Record
from signals.base.home import command_line
from signals.base.text import counted

BAR_WIDTH = 20
CLOSED_SHOWN = 10


def status_lines(report: Record, *, name_projects: bool, source: str | None = None) -> Iterator[str]:
    """What needs a decision comes first. With `name_projects`, each next step works from any folder."""
    canaries = report["canaries"]
    alerts = [canary for canary in canaries if _is_open_alert(canary)]
    active = sorted((canary for canary in canaries if canary["status"] == "active"), key=_is_observed)
    closed = [canary for canary in canaries if canary["status"] != "active" and not _is_open_alert(canary)]
    closed.sort(key=_is_observed)
    blocks: list[Iterable[str]] = [_canary_lines(canary, name_projects) for canary in alerts]
    blocks += [proposal_lines(proposal, name_project=name_projects) for proposal in report["proposals"]]
    blocks += [[pending["text"]] for pending in report["pending"]]
    blocks += [_canary_lines(canary, name_projects) for canary in active + closed[:CLOSED_SHOWN]]
    if len(closed) > CLOSED_SHOWN:
        blocks.append([f"{len(closed) - CLOSED_SHOWN} older canaries are left out; --json has them all."])
    if not canaries:
        blocks.append([f"No canary compares sessions whose source is {source}."] if source else _first_step(report))
    yield from blocks[0]
    for block in blocks[1:]:
        yield from ("", *block)


def proposal_lines(proposal: Record, *, name_project: bool) -> list[str]:
    approve, keep = (_command(action, proposal, name_project) for action in ("approve", "keep"))
    order = _words(proposal).order
    return [
        f"Proposal in {proposal['project']}: {order[0].lower()}{order[1:]}",
        *(f"  {proposal[part]}" for part in ("reason", "saves", "loses") if proposal[part]),
        f"  To approve it: {approve}",
        f"  To keep the reviewer as it is: {keep}",
    ]


def _is_open_alert(canary: Record) -> bool:
    return canary["status"] == "alert" and not canary["acknowledged_at"]


def _is_observed(canary: Record) -> bool:
    return canary["kind"] == "observed"


def _words(subject: Record) -> Words:
    return KINDS[subject["kind"]].words(subject["agent"], subject["change"])


def _canary_lines(canary: Record, name_project: bool) -> Iterator[str]:
    state = canary["status"].replace("_", " ")
    if _is_open_alert(canary):
        state = "ALERT"
    elif state == "alert":  # an alert also closes when what it watched is replaced
        state = "alert, acknowledged" if canary.get("acknowledged_by") else "alert, closed"
    since = canary["applied_at"][:10]
    yield f"{canary['agent']} in {canary['project']}: {state} (canary {canary['id']}, since {since})"
    if canary["kind"] != EXCLUDE.name:
        yield f"  Subject: {canary['subject']}."
    left = "" if canary["days_left"] is None else f", at most {counted(canary['days_left'], 'day')} left"
    if canary.get("expected_on"):
        left = f", expected around {canary['expected_on']}"
    done, target = canary["uses_so_far"], canary["target_uses"]
    filled = min(BAR_WIDTH * done // max(target, 1), BAR_WIDTH)
    yield f"  [{'#' * filled:-<{BAR_WIDTH}}] {done}/{target} sessions{left}"
    if canary["verdict_reason"]:
        yield f"  {canary['verdict_reason']}"
    if done:
        yield from (f"  - {figure}" for figure in _figures(canary))
    yield from (f"  {step}" for step in _next_steps(canary, name_project))


def _next_steps(canary: Record, name_project: bool) -> list[str]:
    revert, acknowledge = (_command(action, canary, name_project) for action in ("revert", "acknowledge"))
    if _is_observed(canary):
        if _is_open_alert(canary):
            return [f"Interverse did not make this change, so it cannot revert it. To silence the alert: {acknowledge}"]
        return []
    if _is_open_alert(canary):
        return [f"To revert the {_words(canary).noun}: {revert}", f"To keep it: {acknowledge}"]
    if canary["status"] == "active":
        return ["Next: keep reviewing as usual. The sessions that hold a review become its samples."]
    if canary["status"] in ("inconclusive", "expired_unused") and canary["in_force"]:
        return [f"The override stands, no longer watched. To revert it: {revert}"]
    return []


def _figures(canary: Record) -> list[str]:
    if canary["metrics"]:
        sentences = [effect_of(canary["metrics"]).sentence, *(metric["sentence"] for metric in canary["metrics"])]
        return [sentence for sentence in sentences if sentence not in canary["verdict_reason"]]
    pairs = {name: (canary[f"baseline_{name}"], canary[f"avg_{name}"]) for name in METRICS}
    return [f"{name}: {before} → {after}" for name, (before, after) in pairs.items() if None not in (before, after)]


def _first_step(report: Record) -> Iterator[str]:
    if report["has_evidence"]:
        yield "No canaries yet. One starts with each override, and when a reviewer's model or prompt changes."
        yield f"To compare the reviewers: {command_line('quality')}"
    else:
        yield "No reviews are recorded here yet."
        yield f"To wire the hooks and import past sessions: {command_line('install')}"


def _command(action: str, subject: Record, name_project: bool) -> str:
    project = ["--project", subject["project_key"]] if name_project else []
    return command_line("override", action, subject["agent"], *project)
