"""The version of an agent's definition on this machine, for transcripts that do not hold its prompt."""

import os
import re
from functools import lru_cache
from pathlib import Path

from evidence.agents import is_same_agent
from evidence.transcripts.turns import version_of
from signals.base.fastjson import as_dict, as_list, as_text, decode
from signals.base.files import read_bytes, read_object
from signals.base.home import client_config_path

MAX_DEFINITION_BYTES = 1024 * 1024

_FRONT_MATTER = re.compile(r"\s*---[ \t\r]*\n(.*?\n)---[ \t\r]*\n", re.DOTALL)
_NAME = re.compile(r"^name:(.*)", re.MULTILINE)


def version_on_disk(root: str, agent_type: str, started: float) -> str:
    """Empty unless the file was as it is now when the run began."""
    plugin, _, name = agent_type.partition(":")
    if name:
        folders = _plugin_folders(plugin)
    else:
        folders = [os.path.join(root, ".claude", "agents"), client_config_path("agents")]
    for folder in folders:
        for path in sorted(Path(folder).glob("**/*.md")):
            try:
                written_at = path.stat().st_mtime
                defined, version = _definition(str(path), written_at)
            except OSError:
                continue
            if is_same_agent(defined, agent_type.rpartition(":")[2]):
                return version if written_at <= started else ""
    return ""


def _plugin_folders(plugin: str) -> list[str]:
    """Only where one copy is installed: of several, it is not known which ran."""
    installed = as_dict(read_object(client_config_path("plugins", "installed_plugins.json")).get("plugins"))
    folders = set()
    for key, copies in installed.items():
        if key.partition("@")[0] == plugin:
            folders |= {as_text(as_dict(copy).get("installPath")) for copy in as_list(copies)}
    if len(folders) > 1:
        return []
    return [os.path.join(folder, "agents") for folder in folders if os.path.isabs(folder)]


@lru_cache(maxsize=1000)
def _definition(path: str, _written_at: float) -> tuple[str, str]:
    """Its name, and the version of its body. The time is only there so that a changed file is read again."""
    text = decode(read_bytes(path, MAX_DEFINITION_BYTES))
    front = _FRONT_MATTER.match(text)
    if front is None:
        return "", ""
    named = _NAME.search(front[1])
    name = named[1].strip().strip("'\"") if named else Path(path).stem
    return name, version_of(text[front.end() :])
