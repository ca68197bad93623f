"""Claude Code's settings for a folder. Each file overrides those before it. On the fast path."""

import os
import sys

from signals.base.checkout import find_checkout
from signals.base.fastjson import JsonObject
from signals.base.files import list_folder, read_object
from signals.base.home import client_config_path

SETTINGS_LIMIT = 16 * 1024 * 1024
LOCAL_SETTINGS = ".claude/settings.local.json"
MANAGED_FOLDER = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"


def own_settings_paths(folder: str) -> list[str]:
    """The user's and the project's. A subfolder or a worktree has the main checkout's local settings too."""
    paths = [client_config_path("settings.json")]
    if folder:
        folder, main = os.path.realpath(folder), find_checkout(folder).main
        paths += [f"{folder}/.claude/settings.json", f"{main}/{LOCAL_SETTINGS}", f"{folder}/{LOCAL_SETTINGS}"]
    return list(dict.fromkeys(paths))


def own_settings(folder: str) -> dict[str, JsonObject]:
    return {path: read_object(path, SETTINGS_LIMIT) for path in own_settings_paths(folder)}


def managed_settings() -> dict[str, JsonObject]:
    """What an organisation puts above those, except by MDM."""
    parts = f"{MANAGED_FOLDER}/managed-settings.d"
    paths = [f"{parts}/{name}" for name in list_folder(parts) if name.endswith(".json")]
    paths = [f"{MANAGED_FOLDER}/managed-settings.json", *paths, client_config_path("remote-settings.json")]
    return {path: read_object(path, SETTINGS_LIMIT) for path in paths}


def is_switched_on(variable: object) -> bool:
    return str(variable).strip().lower() in ("1", "true", "yes", "on")
