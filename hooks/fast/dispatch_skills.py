"""Which reviewer a skill starts, found as the client finds the skill. On the fast path."""

from __future__ import annotations

import os

from evidence.agents import SKILL_PREFIX, built_in_type
from signals.base.files import list_folder, read_text
from signals.base.home import client_config_path

# The client's own review skills, under each name that it takes for them.
BUNDLED = {"code-review": "code-review", "review": "code-review", "security-review": "security-review"}
MAX_SKILLS_IN_A_FOLDER = 200


def skill_reviewers(given: str, root: str, cwd: str) -> list[str]:
    """The skill itself, and the named agent that it forks into, if any."""
    name = given.strip().removeprefix("/")
    if not name or "/" in name or ".." in name:
        return []
    full_name, header = _find(name, root, cwd)
    reviewers = [SKILL_PREFIX + name, SKILL_PREFIX + full_name]
    agent = header.get("agent", "")
    if header.get("context") == "fork" and not built_in_type(agent):
        reviewers.append(agent)
    return reviewers


def project_folders(root: str, cwd: str) -> list[str]:
    """Each `.claude` from where the client was started, and from where it is now, up to the checkout's root."""
    folders = []
    for start in filter(None, (os.environ.get("CLAUDE_PROJECT_DIR"), cwd)):
        folder = os.path.realpath(start)
        while folder.startswith(root + os.sep):
            folders.append(folder)
            folder = os.path.dirname(folder)
    return [os.path.join(folder, ".claude") for folder in dict.fromkeys([*folders, root])]


def _find(name: str, root: str, cwd: str) -> tuple[str, dict[str, str]]:
    """Its full name and its header. The user's skills come first, then the project's, the client's and plugins'."""
    for folder in (client_config_path(), *project_folders(root, cwd)):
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
            return name, _header(path)
    if not by_header:
        return None
    for other in list_folder(skills)[:MAX_SKILLS_IN_A_FOLDER]:
        header = _header(os.path.join(skills, other, "SKILL.md"))
        if header.get("name") == name:
            return other, header
    return None


def _header(path: str) -> dict[str, str]:
    """The top-level `key: value` lines of the front matter. A YAML library would cost more than the hook may."""
    text = read_text(path).lstrip()
    header = {}
    if text.startswith("---"):
        for line in text[3:].partition("\n---")[0].splitlines():
            key, colon, value = line.partition(":")
            if colon and not key[:1].isspace():
                header[key.strip()] = value.partition(" #")[0].strip().strip("\"'")
    return header
