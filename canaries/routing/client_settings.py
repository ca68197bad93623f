"""Claude Code's settings for a checkout, as far as they bear on an override. On the fast path."""

from __future__ import annotations

import os
import sys

from signals.base.fastjson import as_dict
from signals.base.files import read_object
from signals.base.home import client_config_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

MANAGED_FOLDER = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
FORCE = "CLAUDE_CODE_SUBAGENT_MODEL_FORCE"


def settings_files(root: str) -> dict[str, dict[str, Any]]:
    """What each holds, by its path. Each overrides those before it."""
    own = [os.path.join(root, ".claude", name) for name in ("settings.json", "settings.local.json")]
    managed = [os.path.join(MANAGED_FOLDER, "managed-settings.json"), client_config_path("remote-settings.json")]
    paths = [client_config_path("settings.json"), *own, *managed]
    return {path: read_object(path) for path in paths}


def why_overruled(root: str, change: Mapping[str, object]) -> str:
    """The setting under which the client would ignore the change's model, if there is one."""
    if not (model := str(change.get("model", ""))):
        return ""
    place, forced, lists = "this environment", os.environ.get(FORCE), {}
    for path, settings in settings_files(root).items():
        if FORCE in as_dict(settings.get("env")):
            place, forced = path, settings["env"][FORCE]
        if "availableModels" in settings:
            lists[path] = settings["availableModels"]
    if str(forced).lower() in ("1", "true", "yes", "on"):
        return f"{FORCE} is set in {place}, so Claude Code would ignore a move to {model}."
    if lists and model not in str(list(lists.values())).lower():
        return f"availableModels in {', '.join(lists)} leaves out {model}, so Claude Code would ignore a move to it."
    return ""
