"""What a dispatch said of its run, kept for the run's end, whose event and transcript may not say it again."""

from __future__ import annotations

from evidence.wire.fields import Record
from signals.base.fastjson import as_dict
from signals.base.files import read_object, write_object
from signals.base.session_state import state_path

KEPT_LAUNCHES = 200


def remember_launch(entry: Record) -> None:
    if entry["run_id"] and not entry["finished"]:
        launch = {name: entry[name] for name in ("agent_type", "output_folder")}
        launches = [*read_object(_path(entry)).items(), (entry["run_id"], launch)]
        write_object(_path(entry), dict(launches[-KEPT_LAUNCHES:]))


def launch_of(entry: Record) -> Record:
    return {"agent_type": "", "output_folder": ""} | as_dict(read_object(_path(entry)).get(entry["run_id"]))


def _path(entry: Record) -> str:
    return state_path(entry["session"], ".launches")
