"""One small file per project, which hooks and the status line read in place of the database. On the fast path.

It has the keys of `canaries.notify.notices`, and `held`: the reverts made here that are yet to be stored.
"""

from signals.base.fastjson import JsonObject, as_dict, as_list
from signals.base.files import Lock, file_name, files_in, read_object, remove, write_object
from signals.base.home import home_path
from signals.base.session_state import FAILED, KEPT, MAX_STATE_BYTES


def read_notices(project_key: str) -> JsonObject:
    return read_object(_path(project_key))


def open_alerts(project_key: str) -> list[JsonObject]:
    return [alert for alert in as_list(read_notices(project_key).get("alerts")) if isinstance(alert, dict)]


def write_notices(project_key: str, notices: JsonObject) -> None:
    """Replaces a project's notices. A revert that is held here stays in them until they list it as reverted too."""
    if notices == read_notices(project_key):
        return
    if notices.get("kept_out"):  # this is how every machine learns that the project has been deleted
        _delete_findings_of(project_key)
    with _lock():
        confirmed = as_list(notices.get("reverted"))
        for revert in map(as_dict, as_list(read_notices(project_key).get("held"))):
            if any(entry not in confirmed for entry in as_list(revert.get("entries"))):
                notices = _with_revert(notices, revert)
        write_object(_path(project_key), notices, durable="held" in notices)


def hold_revert(project_key: str, entries: list[str], canaries: list[int]) -> None:
    """Lifts those entries, and silences those canaries' alerts, on this machine."""
    with _lock():
        notices = _with_revert(read_notices(project_key), {"entries": entries, "canaries": canaries})
        write_object(_path(project_key), notices, durable=True)


def _delete_findings_of(project: str) -> None:
    """Those that lie outside the database: in a model's answers, and in records that could not be stored."""
    answers = [path for path in files_in("sessions") if path.endswith((KEPT, FAILED))]
    for path in answers + files_in("set-aside"):
        if read_object(path, MAX_STATE_BYTES).get("project") == project:
            remove(path)


def _with_revert(notices: JsonObject, revert: JsonObject) -> JsonObject:
    silenced = as_list(revert.get("canaries"))
    alerts = map(as_dict, as_list(notices.get("alerts")))
    return notices | {
        "alerts": [alert for alert in alerts if alert.get("canary_id") not in silenced],
        "reverted": as_list(notices.get("reverted")) + as_list(revert.get("entries")),
        "held": [*as_list(notices.get("held")), revert],
    }


def _lock() -> Lock:
    return Lock(home_path("locks", "held-reverts"), 30)


def _path(project_key: str) -> str:
    return home_path("notices", file_name(project_key) + ".json")
