"""The projects that `install --project` has wired, so that a later install can keep them in step."""

from pathlib import Path

from signals.base.fastjson import as_list
from signals.base.files import read_object, write_object
from signals.base.home import home_path


def known_projects() -> list[Path]:
    return [Path(folder) for folder in as_list(read_object(_path()).get("projects")) if isinstance(folder, str)]


def remember(project: Path) -> None:
    _save({*known_projects(), project})


def forget(project: Path) -> None:
    _save(set(known_projects()) - {project})


def _save(projects: set[Path]) -> None:
    if projects != set(known_projects()):
        write_object(_path(), {"projects": sorted(map(str, projects))})


def _path() -> str:
    return home_path("wiring.json")
