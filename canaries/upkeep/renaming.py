"""Renames a role, joins it to another, or parts the two again."""

import json
import os

from canaries.deciding.decisions import deciding, log_decision
from canaries.deciding.safeguards import blacklisting_of, overrides_of, recorded_spelling
from canaries.ledger import Target
from canaries.overrides import Result
from canaries.routing.routing_file import RoutingFile, write_json
from canaries.routing.survey import fresh_survey
from canaries.upkeep.rebuilding import apply_renames, follow_renames, follow_up, rebuild_reviewers
from evidence.agents import ROLE_PREFIX, agent_key, is_same_agent
from evidence.models import Project, Run
from evidence.project_files import CONFIDENCE_FILE
from evidence.roles import renamed, role_name
from signals.base.fastjson import as_dict, decode
from signals.base.files import read_bytes
from signals.base.refusal import Refusal

SETTING = "reviewer_roles"


def rename_role(target: Target, old: str, new: str) -> Result:
    """Its runs, its overrides and its place on the blacklist go with it. `details["agent"]` is its name now.

    Its entry in the routing file stays as it is, and holds for the new name, on old branches too.
    """
    with deciding(target.project) as project:
        old, new = _checked_names(project, old, new)
        is_join = _is_in_use(project, new)
        if is_join:
            _check_joinable(project, old, new)
        if overrides_of(project, old).live().exists() and blacklisting_of(project, new).exists():
            raise Refusal(f"Nothing was changed: {new} is blacklisted, and {old} has an override.")
        _remember(project, old, new)
        follow_renames(project)
        log_decision(project, new, "renamed", target.actor, f"{'Took in' if is_join else 'Was'} {old}")
    result = Result([f"Joined {old} to {new}." if is_join else f"Renamed {old} to {new}."], details={"agent": new})
    _write_setting(target, result, old, new)
    apply_renames(project)
    follow_up(project)
    return result


def roles_taken_in(project: Project, agent: str) -> list[str]:
    """Those that were joined or renamed to it, and that `part_role` can give back."""
    roles, name = project.roles, agent_key(agent)
    former = {agent_key(role) for role in roles} - {name}
    return sorted(role for role in former if role.startswith(ROLE_PREFIX) and agent_key(renamed(role, roles)) == name)


def part_role(target: Target, old: str) -> Result:
    """Undoes a join. `details["agent"]` is the role that has its runs back. Past decisions stay where they are."""
    with deciding(target.project) as project:
        old = agent_key(old)
        if (joined := agent_key(project.renamed(old))) == old:
            raise Refusal(f"{old} is not joined to another reviewer. It may have been parted meanwhile.")
        if override := overrides_of(project, joined).live().first():
            raise Refusal(f"Nothing was changed: {override.words.state}, which covers {old} too. Revert that first.")
        _remember(project, old, old)
        log_decision(project, joined, "renamed", target.actor, f"Gave back {old}")
    since = f"Runs that were first recorded as {joined} stay with it."
    result = Result([f"Parted {old} from {joined}. {since}"], details={"agent": old})
    _write_setting(target, result, old, old)
    rebuild_reviewers(project, [joined])
    follow_up(project)
    return result


def _checked_names(project: Project, old: str, given: str) -> tuple[str, str]:
    old, new = agent_key(old), role_name(given)
    if not old.startswith(ROLE_PREFIX):
        raise Refusal(f"{old} is no role. Its name is the one that Claude Code knows it by.")
    if not _is_in_use(project, old):
        raise Refusal(f"{project} has no role {old}. It may have been renamed meanwhile.")
    if not new:
        raise Refusal("A role's name is made of letters, digits, spaces and hyphens.")
    if new == old:
        raise Refusal(f"{old} has that name already.")
    # A name that was given up stands for its successor, unless this takes it back.
    successor = project.renamed(new)
    if successor != old:
        new = successor
    # Another spelling of a role that exists means that role, unless it is this one, which is being respelled.
    recorded = agent_key(recorded_spelling(project, new))
    if recorded != old:
        new = recorded
    return old, new


def _is_in_use(project: Project, name: str) -> bool:
    has_runs = Run.objects.filter(project=project, agent=name).exists()
    return has_runs or overrides_of(project, name).filter(agent=name).exists()


def _check_joinable(project: Project, old: str, new: str) -> None:
    for name, other in ((old, new), (new, old)):
        if override := overrides_of(project, name).live().first():
            why = f"{override.words.state}, and joining would extend that to {other}"
            raise Refusal(f"Nothing was changed: {why}. Revert the override first.")


def _remember(project: Project, old: str, new: str) -> None:
    """With the overrides, so that hooks never hear of one change without the other."""
    roles = _with_rename(project.confidence.reviewer_roles, old, new)
    project.settings = project.settings | {SETTING: roles}
    # A role that was parted keeps an entry for itself, which outranks a checkout that still joins it.
    project.role_names = _with_rename(project.role_names, old, new) | {old: new}
    project.save(update_fields=["settings", "role_names"])


def _with_rename(roles: dict[str, str], old: str, new: str) -> dict[str, str]:
    kept = {key: name for key, name in roles.items() if not is_same_agent(key, new) and not is_same_agent(key, old)}
    return kept if old == new else kept | {old: new}


def _write_setting(target: Target, result: Result, old: str, new: str) -> None:
    if target.file is None:
        result.messages.append("Each laptop hears of it at its next event.")
        return
    try:
        with target.file.locked():
            path = _add_to_settings(target.file, old, new)
            target.store(fresh_survey(target.file))
    except (OSError, ValueError, RecursionError) as error:
        result.warnings.append(f"{CONFIDENCE_FILE} was not changed ({error}), so only the database has the new name.")
    else:
        result.messages.append(f"Wrote it to {path}, without a commit.")


def _add_to_settings(file: RoutingFile, old: str, new: str) -> str:
    path = os.path.join(file.root, CONFIDENCE_FILE)
    settings = json.loads(decode(read_bytes(path)).strip() or "{}") if os.path.exists(path) else {}
    if not isinstance(settings, dict):
        raise ValueError("it holds no JSON object")
    key = next((key for key in settings if key.strip().lower() == SETTING), SETTING)
    write_json(path, settings | {key: _with_rename(as_dict(settings.get(key)), old, new)})
    return path
