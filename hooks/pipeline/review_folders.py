"""The records that folders of review output give."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evidence.reports import read_folders
from evidence.wire.kinds import Result, ReviewRecord
from hooks.pipeline.place import SessionPlace
from signals.base.checkout import find_checkout

# A file may be stamped a moment after the event that tells of it.
WRITE_SLACK_SECONDS = 2


def review_records(place: SessionPlace, at: float, synthesis_id: str, named: Sequence[Path] = ()) -> list[ReviewRecord]:
    """With no synthesis, this is a sweep of the usual folders for runs that ended without an event."""
    usual = [place.root / folder for folder in place.review_folders]
    if named:
        # A synthesis that names a folder of reports still writes its verdict files to the first usual one.
        usual = [folder for folder in usual[:1] if folder != named[0]]
    records = []
    # Verdict files come first, since their summaries are written for people.
    for folders, is_named in ((usual, False), (named[:1], True)):
        if results := _results_in(place, folders, at):
            record = ReviewRecord(
                kind="review",
                session=place.session,
                at=at,
                id=synthesis_id,
                named=is_named,
                found_by="synthesis" if synthesis_id else "sweep",
                results=results,
            )
            records.append(record)
    return records


def _results_in(place: SessionPlace, folders: Sequence[Path], at: float) -> list[Result]:
    """Of the files that were there at that time."""
    existing = [folder for folder in folders if os.path.isdir(folder)]
    results = []
    for found in read_folders(existing, inside=place.root).results:
        if found.written_at <= at + WRITE_SLACK_SECONDS:
            results.append(place.result(found.agent, found.basis, found.written_at, found.report, found.path))
    return results


def worktree_of(place: SessionPlace, folder: str) -> SessionPlace:
    """The same session, in the worktree that `folder` is in: a session's root stays on its first checkout."""
    if folder != str(place.root) and os.path.isdir(folder):
        checkout = find_checkout(folder)
        if checkout.git_folder and checkout.main == find_checkout(str(place.root)).main:
            return replace(place, root=Path(checkout.root), settings_root=place.settings_root or str(place.root))
    return place
