"""The projects that `install --project` has wired, so that a later install can keep them in step."""

from pathlib import Path

from signals.base.files import read_settings, write_object
from signals.base.home import home_path
from signals.base.refusal import Refusal


def known_projects() -> list[Path]:
    folders = read_settings(_path()).get("projects", [])
    if not isinstance(folders, list) or not all(isinstance(folder, str) for folder in folders):
        raise Refusal(f'{_path()} cannot be read: "projects" must be a list of folders.')
    return [Path(folder) for folder in folders]


def remember(project: Path) -> None:
    _save({*known_projects(), project})


def forget(project: Path) -> None:
    _save(set(known_projects()) - {project})


def _save(projects: set[Path]) -> None:
    if projects != set(known_projects()):
        write_object(_path(), {"projects": sorted(map(str, projects))})


def _path() -> str:
    return home_path("wiring.json")
