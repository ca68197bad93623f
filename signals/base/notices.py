"""One small file a project, which hooks and the status line read in place of the database. On the fast path.

Keys: `alerts`, a list of `canary_id`, `agent` and `reason` for each alert that nobody has dealt with;
`reverted`, the ids of routing entries that no longer hold; `pending`, entries that wait to be written;
`closed_proposals`, the ids of `propose` entries that have been decided or withdrawn.
"""

from __future__ import annotations

from signals.base.fastjson import as_list
from signals.base.files import file_name, read_object, write_object
from signals.base.home import home_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def read_notices(project_key: str) -> dict[str, Any]:
    return read_object(_path(project_key))


def open_alerts(project_key: str) -> list[dict[str, Any]]:
    return [alert for alert in as_list(read_notices(project_key).get("alerts")) if isinstance(alert, dict)]


def write_notices(project_key: str, notices: dict[str, Any]) -> None:
    if notices != read_notices(project_key):
        write_object(_path(project_key), notices)


def _path(project_key: str) -> str:
    return home_path("notices", file_name(project_key) + ".json")
