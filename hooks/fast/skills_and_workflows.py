"""Which reviewers a skill or a workflow starts, found as the client finds its file. On the fast path."""

import os

from evidence.agents import SKILL_PREFIX, WORKFLOW_AGENT, built_in_type
from signals.base.fastjson import JsonObject, as_dict, as_text, strings_in
from signals.base.files import list_folder, read_text
from signals.base.home import client_config_path

# The client's own review skills, under each name that it takes for them.
BUNDLED = {"code-review": "code-review", "review": "code-review", "security-review": "security-review"}
MAX_SKILLS_IN_A_FOLDER = 200
MAX_SCRIPT_LENGTH = 200_000
MAX_ARGUMENTS = 2000
# What opens a string or a comment, and what closes it.
_CLOSING = {"'": "'", '"': '"', "`": "`", "//": "\n", "/*": "*/"}


def reviewers_started(payload: JsonObject, root: str, roles: dict[str, str]) -> list[str]:
    """For a skill, itself and the named agent that it forks into, if any."""
    given, cwd = as_dict(payload.get("tool_input")), as_text(payload.get("cwd"))
    folders = _project_folders(root, cwd)
    if payload.get("tool_name") == "Workflow":
        return _workflow_reviewers(_script(given, cwd or root, folders), given.get("args"), roles)
    name = as_text(given.get("skill") or payload.get("command_name")).strip().removeprefix("/")
    if not name or "/" in name or ".." in name:
        return []
    full_name, header = _find(name, folders)
    reviewers = [SKILL_PREFIX + name, SKILL_PREFIX + full_name]
    if header.get("context") == "fork" and not built_in_type(agent := header.get("agent", "")):
        reviewers.append(agent)
    return reviewers


def _project_folders(root: str, cwd: str) -> list[str]:
    """Each `.claude` from where the client was started, and from where it is now, up to the checkout's root."""
    folders = []
    for start in filter(None, (os.environ.get("CLAUDE_PROJECT_DIR"), cwd)):
        folder = os.path.realpath(start)
        while folder.startswith(root + os.sep):
            folders.append(folder)
            folder = os.path.dirname(folder)
    return [os.path.join(folder, ".claude") for folder in dict.fromkeys([*folders, root])]


def _find(name: str, folders: list[str]) -> tuple[str, dict[str, str]]:
    """Its full name and its header. The user's skills come first, then the project's, the client's and plugins'."""
    for folder in (client_config_path(), *folders):
        if found := _in_folder(folder, name):
            return found
    if name in BUNDLED:
        return BUNDLED[name], {}
    from signals.companions.ecosystem import installed_plugins

    wanted_plugin, _, short_name = name.rpartition(":")
    for plugin, folder in installed_plugins().items():
        if wanted_plugin in ("", plugin) and (found := _in_folder(folder, short_name, by_header=bool(wanted_plugin))):
            return f"{plugin}:{found[0]}", found[1]
    return name, {}


def _in_folder(folder: str, name: str, *, by_header: bool = True) -> tuple[str, dict[str, str]] | None:
    """A skill answers to its folder's name and to the one in its header."""
    skills = os.path.join(folder, "skills")
    for path in (os.path.join(skills, name, "SKILL.md"), os.path.join(folder, "commands", *name.split(":")) + ".md"):
        if os.path.isfile(path):
            return name, front_matter(path)[0]
    if not by_header:
        return None
    for other in list_folder(skills)[:MAX_SKILLS_IN_A_FOLDER]:
        header = front_matter(os.path.join(skills, other, "SKILL.md"))[0]
        if header.get("name") == name:
            return other, header
    return None


def front_matter(path: str) -> tuple[dict[str, str], str]:
    """Its top-level `key: value` lines, and the text below. A YAML library would cost more than the hook may."""
    text = read_text(path).lstrip()
    if not text.startswith("---"):
        return {}, ""
    lines, _, rest = text[3:].partition("\n---")
    header = {}
    for line in lines.splitlines():
        key, colon, value = line.partition(":")
        if colon and not key[:1].isspace():
            header[key.strip()] = value.partition(" #")[0].strip().strip("\"'")
    return header, rest


def _workflow_reviewers(script: str, arguments: object, roles: dict[str, str]) -> list[str]:
    """The values of `agentType`. If any is computed, every string of the script and its arguments may be a name."""
    pieces = _pieces(script[:MAX_SCRIPT_LENGTH])
    named = [text for code, text in pieces if _is_key(code, "agentType")]
    is_computed = sum(code.count("agentType") for code, _ in pieces) > len(named)
    if is_computed:
        named += [text for _, text in pieces] + strings_in(arguments)[:MAX_ARGUMENTS]
    reviewers = [name for name in named if not built_in_type(name)]
    return reviewers if is_computed else reviewers + _labelled_roles(pieces, roles)


def _script(given: JsonObject, cwd: str, folders: list[str]) -> str:
    if path := as_text(given.get("scriptPath")):
        return read_text(os.path.join(cwd, path))
    file = os.path.basename(as_text(given.get("name"))) + ".js"
    paths = [os.path.join(folder, "workflows", file) for folder in (*folders, client_config_path())]
    return as_text(given.get("script")) or next(filter(None, map(read_text, paths)), "")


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


def _labelled_roles(pieces: list[tuple[str, str]], roles: dict[str, str]) -> list[str]:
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
