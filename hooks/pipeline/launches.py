"""What a dispatch said of its run, kept for the run's end, whose event and transcript may not say it again."""

from __future__ import annotations

from typing import cast

from hooks.pipeline.entries import Entry, RunFields
from signals.base.fastjson import as_dict, as_text
from signals.base.files import read_object, write_object
from signals.base.session_state import state_path

KEPT_LAUNCHES = 200
_KEPT_FIELDS = (
    "tool_use_id",
    "agent_type",
    "description",
    "nickname",
    "skill",
    "output_folder",
    "job",
    "reviewer",
    "workflow",
)


def remember_launch(entry: Entry) -> None:
    if entry["run_id"] and not entry["finished"]:
        launch = {name: value for name, value in entry.items() if name in _KEPT_FIELDS and value}
        launches = [*read_object(_path(entry)).items(), (entry["run_id"], launch)]
        write_object(_path(entry), dict(launches[-KEPT_LAUNCHES:]))


def launch_of(entry: Entry) -> RunFields:
    launch = as_dict(read_object(_path(entry)).get(entry["run_id"]))
    texts = {name: value for name, value in launch.items() if isinstance(value, str)}
    return cast(RunFields, {"agent_type": "", "output_folder": ""} | texts)


def remember_main_agent(entry: Entry) -> None:
    """What `--agent` named, which only a session's start is sure to say."""
    write_object(state_path(entry["session"], ".agent"), {"name": entry["agent_type"]})


def main_agent_of(entry: Entry) -> str:
    return as_text(read_object(state_path(entry["session"], ".agent")).get("name"))


def _path(entry: Entry) -> str:
    return state_path(entry["session"], ".launches")
