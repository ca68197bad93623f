"""The settings that an organisation puts above the user's. Those that MDM delivers are in no file, and are not seen."""

import sys
from pathlib import Path

from hooks.wiring.settings_file import SettingsFile, peek
from signals.base.home import client_config_path

FOLDER = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")


def managed_files() -> list[SettingsFile]:
    """Each overrides those before it. The last is the client's copy of the settings that it fetches."""
    parts = sorted(FOLDER.glob("managed-settings.d/[!.]*.json"))
    paths = [FOLDER / "managed-settings.json", *parts, Path(client_config_path("remote-settings.json"))]
    return [SettingsFile(path, None, peek(path)) for path in paths]
