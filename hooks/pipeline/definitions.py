"""The version of an agent's definition on this machine, for transcripts that do not hold its prompt."""

import os
from functools import lru_cache
from pathlib import Path

from evidence.agents import is_same_agent
from evidence.transcripts.turns import version_of
from hooks.fast.skills_and_workflows import front_matter
from signals.base.fastjson import as_dict, as_list, as_text
from signals.base.files import read_object
from signals.base.home import client_config_path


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
                defined, version = _definition(path, written_at)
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
def _definition(path: Path, _written_at: float) -> tuple[str, str]:
    """Its name, and the version of its body. The time is only there so that a changed file is read again."""
    header, body = front_matter(str(path))
    return header.get("name", path.stem) if header else "", version_of(body)
