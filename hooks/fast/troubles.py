"""Tells the user, once per session, why the worker cannot deliver. On the fast path."""

from __future__ import annotations

import os

from hooks.client.place import checkout_of
from signals.base.files import file_name, list_folder, read_text, write_atomic
from signals.base.home import home_path
from signals.base.session_state import state_path
from signals.base.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EVERY_PROJECT = "*"


def untold_troubles(payload: dict[str, Any]) -> list[str]:
    if not os.path.isdir(home_path("troubles")):
        return []
    troubles = [read_text(_path(project)) for project in (EVERY_PROJECT, checkout_of(payload).project_key)]
    told = state_path(payload["session_id"], ".troubles")
    if not any(troubles) or os.path.exists(told):
        return []
    write_atomic(told, b"")
    return [f"Interverse: {trouble}" for trouble in troubles if trouble]


def note_trouble(project: str, trouble: str) -> None:
    """For what only a person can mend. An outage passes by itself, and is not worth their attention."""
    write_atomic(_path(project), printable(trouble, 1000).encode())


def end_trouble(project: str | None) -> None:
    """Ends one project's trouble, or with None all. The folder goes with the last, so that hooks need not look."""
    folder = home_path("troubles")
    try:
        for name in list_folder(folder):
            path = os.path.join(folder, name)
            if project is None or path == _path(project):
                os.unlink(path)
        os.rmdir(folder)
    except OSError:
        pass  # there was none, or another project still has one


def _path(project: str) -> str:
    return home_path("troubles", file_name(project))
