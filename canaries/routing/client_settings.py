"""Claude Code's settings for a checkout, as far as they bear on an override. On the fast path."""

from __future__ import annotations

import os

from signals.base.fastjson import as_dict, as_list
from signals.base.files import read_object
from signals.base.home import client_config_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

FORCED_MODEL = "CLAUDE_CODE_SUBAGENT_MODEL"


def settings_files(root: str) -> dict[str, dict[str, Any]]:
    """What each holds, by its path. Each overrides those before it."""
    own = [os.path.join(root, ".claude", name) for name in ("settings.json", "settings.local.json")]
    paths = [client_config_path("settings.json"), *own, client_config_path("remote-settings.json")]
    return {path: read_object(path) for path in paths}


def why_overruled(root: str, change: Mapping[str, object]) -> str:
    """The setting under which the client would ignore the change's model, if there is one."""
    if not (model := str(change.get("model", ""))):
        return ""
    files, variables = settings_files(root), dict(os.environ)
    place, lists = "this environment", {}
    for path, settings in files.items():
        variables |= as_dict(settings.get("env"))
        if f"{FORCED_MODEL}_FORCE" in as_dict(settings.get("env")):
            place = path
        if "availableModels" in settings:
            lists[path] = as_list(settings["availableModels"])
    if str(variables.get(f"{FORCED_MODEL}_FORCE", "")).lower() in ("1", "true", "yes", "on"):
        return f"{FORCED_MODEL}_FORCE is set in {place}, so Claude Code would ignore the move to {model}."
    if lists and model not in str(list(lists.values())).lower():
        return f"availableModels in {', '.join(lists)} leaves out {model}, so Claude Code would ignore the move to it."
    return ""
