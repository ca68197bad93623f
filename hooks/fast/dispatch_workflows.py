"""Which reviewers a Workflow's script names. On the fast path."""

from __future__ import annotations

import os

from evidence.agents import WORKFLOW_AGENT, built_in_type
from hooks.fast.dispatch_skills import project_folders
from signals.base.fastjson import as_text
from signals.base.files import read_text
from signals.base.home import client_config_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

MAX_SCRIPT_LENGTH = 200_000
MAX_ARGUMENTS = 2000
# What opens a string or a comment, and what closes it.
_CLOSING = {"'": "'", '"': '"', "`": "`", "//": "\n", "/*": "*/"}


def workflow_reviewers(given: Mapping[str, object], root: str, cwd: str, roles: Mapping[str, str]) -> list[str]:
    """The values of `agentType`. If any is computed, every string of the script and its arguments may be a name."""
    pieces = _pieces(_script(given, root, cwd)[:MAX_SCRIPT_LENGTH])
    named = [text for code, text in pieces if _is_key(code, "agentType")]
    mentions = sum(code.count("agentType") for code, _ in pieces)
    is_computed = mentions > len(named)
    if is_computed:
        named += [text for _, text in pieces] + _strings_in(given.get("args"))
    reviewers = [name for name in named if not built_in_type(name)]
    return reviewers if is_computed else reviewers + _labelled_roles(pieces, roles)


def _script(given: Mapping[str, object], root: str, cwd: str) -> str:
    if path := as_text(given.get("scriptPath")):
        return read_text(os.path.join(cwd or root, path))
    if script := as_text(given.get("script")):
        return script
    file = os.path.basename(as_text(given.get("name"))) + ".js"
    paths = [os.path.join(folder, "workflows", file) for folder in (*project_folders(root, cwd), client_config_path())]
    return next(filter(None, map(read_text, paths)), "")


def _pieces(script: str) -> list[tuple[str, str]]:
    """Each string of a script, with the code that leads up to it. Comments are dropped, and a quoted key is code."""
    pieces: list[tuple[str, str]] = []
    code, position = "", 0
    upcoming = {mark: script.find(mark) for mark in _CLOSING}  # kept, so that the script is searched once
    while True:
        for mark, index in upcoming.items():
            if 0 <= index < position:
                upcoming[mark] = script.find(mark, position)
        found = [(index, mark) for mark, index in upcoming.items() if index >= 0]
        if not found:
            return [*pieces, (code + script[position:], "")]
        start, mark = min(found)
        code += script[position:start]
        text, position = _up_to_closing(script, start + len(mark), _CLOSING[mark])
        if text in ("agentType", "label") and script[position : position + 1] == ":":
            code += text
        elif not mark.startswith("/"):
            pieces.append((code, text))
            code = ""


def _up_to_closing(script: str, start: int, closing: str) -> tuple[str, int]:
    end = script.find(closing, start)
    while end > 0 and script[end - 1] == "\\" and script[end - 2] != "\\":
        end = script.find(closing, end + 1)
    return (script[start:], len(script)) if end < 0 else (script[start:end], end + len(closing))


def _is_key(code: str, key: str) -> bool:
    return "".join(code[-100:].split()).endswith(f"{key}:")


def _labelled_roles(pieces: list[tuple[str, str]], roles: Mapping[str, str]) -> list[str]:
    """An agent with no type of its own takes its role from its label, as in `{label: 'review:bugs'}`."""
    labels, open_objects = [], [{"label": "", "agentType": ""}]
    for code, text in pieces:
        for brace in (character for character in code if character in "{}"):
            if brace == "{":
                open_objects.append({"label": "", "agentType": ""})
            elif len(open_objects) > 1:
                closed = open_objects.pop()
                if closed["label"] and (not closed["agentType"] or built_in_type(closed["agentType"])):
                    labels.append(closed["label"])
        for key in ("label", "agentType"):
            if _is_key(code, key):
                open_objects[-1][key] = text
    if not labels:
        return []
    from evidence.roles import assign

    assignments = [assign(WORKFLOW_AGENT, label, roles=roles) for label in labels if "${" not in label]
    return [assigned.reviewer for assigned in assignments if assigned.is_sure]


def _strings_in(arguments: object) -> list[str]:
    strings: list[str] = []
    waiting = [arguments]
    while waiting and len(strings) < MAX_ARGUMENTS:
        value = waiting.pop()
        if isinstance(value, str):
            strings.append(value)
        elif isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
    return strings
