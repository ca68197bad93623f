"""What a checkout's settings and routing file hold, as records. No database. Call these with the file locked."""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict

from canaries import git
from canaries.routing.routing_entries import (
    UnreadableRouting,
    base_branch_path,
    entries_of,
    entry_action,
    entry_change,
    entry_id,
    has_scope,
    override_entries,
)
from canaries.routing.routing_file import CommitNotes, RoutingFile
from evidence.confidence import (
    COMMITTED_AT,
    DETAILS,
    DETAILS_SINCE,
    Confidence,
    check_confidence,
    read_confidence,
    stated_settings,
)
from evidence.project_files import CONFIDENCE_FILE
from evidence.wire.fields import Record
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_text
from signals.base.files import remove, write_object
from signals.base.home import is_ci

# Where CI services name the branch that a pull request is to be merged into.
BASE_BRANCH_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CHANGE_TARGET")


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
        document = file.read()
    except UnreadableRouting as error:
        return record | {"problem": str(error)}
    notes = _current_notes(file, override_entries(document))
    entries = override_entries(document) + entries_of(document, "propose")
    unmerged = _unmerged(file, entries)
    for entry in entries:
        section = {"exclude": "exclusions", "propose": "proposals"}.get(entry_action(entry), "adjustments")
        record[section].append(_described(entry, notes) | {"is_unmerged": entry in unmerged})
    return record | {"refused_commit": notes.refusal}


def note_base_branch(file: RoutingFile) -> None:
    """For a CI job's hooks, which run no git: what the change under review must not be able to switch off."""
    named = next(filter(None, map(os.environ.get, BASE_BRANCH_VARIABLES)), "")
    if not (refs := git.default_refs(file.root, named)):
        remove(base_branch_path(file.root))
        return
    settings = _committed_settings(file.root, refs[0]) or Confidence()
    entries = override_entries(file.read_committed(refs[0]))
    base = {"enforce_overrides": settings.enforce_overrides, "reviewer_roles": settings.reviewer_roles}
    write_object(base_branch_path(file.root), base | {"entries": entries})


def _project_settings(root: str) -> Record:
    """The default branch's, with the time of their commit. A no to details counts from any branch."""
    if not (stated := stated_settings(root)):
        return {}
    committed_at = git.changed_at(root, CONFIDENCE_FILE)
    if not committed_at or git.is_on_default_branch(root):  # a file that git does not keep is on no branch
        return stated | {COMMITTED_AT: committed_at}
    committed_at, ref = max((git.changed_at(root, CONFIDENCE_FILE, ref), ref) for ref in git.default_refs(root))
    values = {}
    if merged := _committed_settings(root, ref):
        values = asdict(merged) | {COMMITTED_AT: committed_at}
    if stated.get(DETAILS) in (False, values.pop(DETAILS, False)):
        values |= {name: stated[name] for name in (DETAILS, DETAILS_SINCE)}
    return values


def _committed_settings(root: str, ref: str) -> Confidence | None:
    with suppress(ValueError, RecursionError):
        if isinstance(written := json.loads(git.committed_text(root, CONFIDENCE_FILE, ref)), dict):
            return check_confidence(written)[0]
    return None


def _unmerged(file: RoutingFile, entries: list[Record]) -> list[Record]:
    """Those of the checkout's entries that are only another branch's, and not the default one's."""
    if not entries or git.is_on_default_branch(file.root):
        return []
    merged = []
    for document in map(file.read_committed, git.default_refs(file.root)):
        merged += override_entries(document) + entries_of(document, "propose")
    return [entry for entry in entries if entry not in merged]


def _current_notes(file: RoutingFile, entries: list[Record]) -> CommitNotes:
    notes = CommitNotes(file.path)
    if notes.refusal and not git.file_state(file.root, file.relative):
        notes.refusal = notes.written = ""
        notes.save()
    untraced = [entry for entry in entries if entry_id(entry) not in notes.commits]
    committed = set(map(entry_id, override_entries(file.read_committed()))) if untraced else set()
    for entry in untraced:
        if entry_id(entry) in committed:
            # Neither is enough alone: entries can share a time, and one can replace a proposal of the same agent.
            marks = [json.dumps(text, ensure_ascii=False) for text in (entry["agent"], entry.get("created")) if text]
            notes.commits[entry_id(entry)] = git.commit_that_added(file.root, file.relative, marks)
            notes.save()
    return notes


def _described(entry: Record, notes: CommitNotes) -> Record:
    return {
        "id": entry_id(entry),
        "agent": entry["agent"],
        "action": entry_action(entry),
        "change": entry_change(entry),
        "is_scoped": has_scope(entry),
        "created": as_text(entry.get("created")),
        "reason": as_text(entry.get("reason")),
        "by": as_text(entry.get("created_by")),
        "commit": as_text(notes.commits.get(entry_id(entry))),
    }
