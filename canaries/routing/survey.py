"""What a checkout's settings and routing file hold, as records. No database. Call these with the file locked."""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict

from canaries.git import GitFile, default_refs, is_on_default_branch
from canaries.routing.routing_entries import SHARED_ACTIONS, Entry, UnreadableRouting, base_branch_path, entries_of
from canaries.routing.routing_file import RoutingFile
from evidence.confidence import (
    COMMITTED_AT,
    DETAILS,
    DETAILS_SINCE,
    Confidence,
    check_confidence,
    read_confidence,
    usable_settings,
)
from evidence.project_files import CONFIDENCE_FILE
from evidence.wire.fields import Record
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_dict, as_text
from signals.base.files import read_settings, remove, write_object
from signals.base.home import is_ci
from signals.base.refusal import Refusal

# Where CI services name the branch that a pull request is to be merged into.
BASE_BRANCH_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CHANGE_TARGET")
SECTIONS = {"exclude": "exclusions", "propose": "proposals"}  # of a record


def survey(file: RoutingFile) -> list[Record]:
    return [settings_record(file.root), observe(file)]


def settings_record(root: str) -> Record:
    settings = {"values": _project_settings(root), "warnings": read_confidence(root)[1]}
    return {"kind": "settings", "at": time.time(), "name": find_checkout(root).name, **settings}


def fresh_survey(file: RoutingFile) -> list[Record]:
    """For a decision, whose records go straight to the database."""
    settings, routing = survey(file)
    routing |= {"is_fresh": True, "in_ci": is_ci()}
    return [routing] if is_ci() else [settings, routing]


def observe(file: RoutingFile) -> Record:
    """A `routing` record."""
    record: Record = {"kind": "routing", "at": time.time(), "checkout": file.root, "path": file.relative}
    record |= {"branch": file.branch, "exclusions": [], "adjustments": [], "proposals": []}
    try:
        entries = entries_of(file.read(), SHARED_ACTIONS)
    except UnreadableRouting as error:
        return record | {"problem": str(error)}
    commits, unmerged = _commits(file, entries), _unmerged(file, entries)
    for entry in entries:
        seen = {
            "id": entry.id,
            "agent": entry.text("agent"),
            "action": entry.action,
            "change": entry.change,
            "is_scoped": entry.is_scoped,
            "created": entry.text("created"),
            "reason": entry.text("reason"),
            "by": entry.text("created_by"),
            "commit": as_text(commits.get(entry.id)),
            "is_unmerged": entry in unmerged,
        }
        record[SECTIONS.get(entry.action, "adjustments")].append(seen)
    if file.notes().get("refusal") and not file.state():  # the user has made the commit
        file.note(refusal="", written="")
    return record | {"refused_commit": as_text(file.notes().get("refusal"))}


def note_base_branch(file: RoutingFile) -> None:
    """For a CI job's hooks, which run no git: what the change under review must not be able to switch off."""
    named = next(filter(None, map(os.environ.get, BASE_BRANCH_VARIABLES)), "")
    if not (refs := default_refs(file.root, named)):
        remove(base_branch_path(file.root))
        return
    settings = _committed_settings(file.root, refs[0]) or Confidence()
    entries = [entry.written for entry in entries_of(file.read_committed(refs[0]))]
    base = {"enforce_overrides": settings.enforce_overrides, "reviewer_roles": settings.reviewer_roles}
    write_object(base_branch_path(file.root), base | {"entries": entries})


def stated_settings(root: str) -> Record:
    """What a checkout says of its project's settings. Without a readable file, that is nothing."""
    file = GitFile(root, CONFIDENCE_FILE)
    try:
        taken = usable_settings(read_settings(file.path))[0]
    except Refusal:
        return {}
    if DETAILS in taken:
        taken[DETAILS_SINCE] = file.matched_since(f'{DETAILS}"[[:space:]]*:[[:space:]]*{json.dumps(taken[DETAILS])}')
    defaults = {name: value for name, value in asdict(Confidence()).items() if name != DETAILS}
    return defaults | taken if os.path.exists(file.path) else {}


def _project_settings(root: str) -> Record:
    """The default branch's, with the time of their commit. A no to details counts from any branch."""
    if not (stated := stated_settings(root)):
        return {}
    file = GitFile(root, CONFIDENCE_FILE)
    committed_at = file.changed_at()
    if not committed_at or is_on_default_branch(root):  # a file that git does not keep is on no branch
        return stated | {COMMITTED_AT: committed_at}
    committed_at, ref = max((file.changed_at(ref), ref) for ref in default_refs(root))
    values = {}
    if merged := _committed_settings(root, ref):
        values = asdict(merged) | {COMMITTED_AT: committed_at}
    if stated.get(DETAILS) in (False, values.pop(DETAILS, False)):
        values |= {name: stated[name] for name in (DETAILS, DETAILS_SINCE)}
    return values


def _committed_settings(root: str, ref: str) -> Confidence | None:
    with suppress(ValueError, RecursionError):
        if isinstance(written := json.loads(GitFile(root, CONFIDENCE_FILE).committed_text(ref)), dict):
            return check_confidence(written)[0]
    return None


def _unmerged(file: RoutingFile, entries: list[Entry]) -> list[Entry]:
    """Those of the checkout's entries that are only another branch's, and not the default one's."""
    if not entries or is_on_default_branch(file.root):
        return []
    merged = []
    for document in map(file.read_committed, default_refs(file.root)):
        merged += [entry.written for entry in entries_of(document, SHARED_ACTIONS)]
    return [entry for entry in entries if entry.written not in merged]


def _commits(file: RoutingFile, entries: list[Entry]) -> Record:
    """The commit that brought each override, by its entry's id."""
    commits = as_dict(file.notes().get("commits"))
    if untraced := {entry.id for entry in entries if entry.action != "propose"} - commits.keys():
        for entry in entries_of(file.read_committed()):
            if entry.id in untraced:
                # Neither is enough alone: entries can share a time, and one can replace a proposal of the same agent.
                marks = filter(None, (entry.text("agent"), entry.text("created")))
                commits[entry.id] = file.commit_that_added([json.dumps(mark, ensure_ascii=False) for mark in marks])
                file.note(commits=commits)
    return commits
