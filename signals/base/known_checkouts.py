"""The project that each repository on this machine is in, so that it stays there when its origin changes.

On the fast path.
"""

from __future__ import annotations

import os

from signals.base.fastjson import as_dict, as_text
from signals.base.files import file_name, list_folder, read_object, read_text, write_object
from signals.base.home import home_path


def remembered_project(common_folder: str) -> str:
    """Empty if there is none, also where another repository has since been put in that folder."""
    note = read_object(_path(common_folder))
    return as_text(note.get("project")) if note and note.get("birth") == _birth(common_folder) else ""


def remember_project(common_folder: str, project: str) -> None:
    write_object(_path(common_folder), {"project": project, "birth": _birth(common_folder)}, durable=True)


def remembered_projects() -> list[str]:
    notes = [read_object(home_path("checkouts", name)) for name in list_folder(home_path("checkouts"))]
    return [note["project"] for note in notes if as_text(note.get("project"))]


def earlier_project(common_folder: str, main: str) -> str:
    """The key that this machine has been using for a repository that it does not remember yet, if any.

    That is the key that version 0.1 read from its settings, or its folder's path from before it had an origin.
    """
    from signals.base.origins import address_key

    if os.path.exists(_path(common_folder)):
        return ""
    written = _origin_as_written(read_text(os.path.join(common_folder, "config")))
    for key in (address_key(written, main) if written else main, main):
        if _is_in_use(key):
            return key
    return ""


def _is_in_use(key: str) -> bool:
    from signals.base.notices import read_notices

    return bool(read_notices(key)) or key in as_dict(read_object(home_path("team.json")).get("enrolled"))


def _origin_as_written(config: str) -> str:
    """As version 0.1 read it: with no includes and no `insteadOf`."""
    in_origin = False
    for line in map(str.strip, config.splitlines()):
        if line.startswith("["):
            in_origin = line.partition("]")[0].lower().split() == ["[remote", '"origin"']
        elif in_origin:
            name, _, value = line.partition("=")
            if name.strip().lower() == "url":
                return value.strip().strip('"')
    return ""


def _birth(common_folder: str) -> int:
    """Tells a repository from an earlier one in the same folder. Git writes `description` once, when it makes one."""
    try:
        return os.stat(os.path.join(common_folder, "description")).st_mtime_ns
    except OSError:
        return 0


def _path(common_folder: str) -> str:
    return home_path("checkouts", file_name(common_folder) + ".json")
