"""The project that this machine's hooks put a session in. It outlasts the session's folder."""

from __future__ import annotations

from signals.base.fastjson import as_text
from signals.base.files import read_object, write_object
from signals.base.session_state import state_path


def recorded_project(session: str) -> str:
    """Empty unless hooks saw the session lately."""
    return as_text(read_object(_path(session)).get("project"))


def record_project(session: str, project: str) -> None:
    write_object(_path(session), {"project": project})


def _path(session: str) -> str:
    return state_path(session, ".project")
