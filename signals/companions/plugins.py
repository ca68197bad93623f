"""Which Claude Code plugins are installed, and which Interverse stands in for. On the fast path."""

from __future__ import annotations

import os

from signals.files import list_folder
from signals.home import client_config_path

OWN_NAME = "interverse"
PROVIDED = (OWN_NAME, "interband", "intercheck", "interline", "interpulse", "interspect", "interstat")


def installed_plugins() -> dict[str, str]:
    """Name to the folder of its newest version, enabled or not."""
    cache = client_config_path("plugins", "cache")
    plugins = {}
    for marketplace in list_folder(cache):
        for name in list_folder(os.path.join(cache, marketplace)):
            if versions := _live_versions(os.path.join(cache, marketplace, name)):
                plugins[name] = max(versions, key=_version_order)
    return plugins


def _live_versions(plugin: str) -> list[str]:
    """The client leaves a removed or replaced version in its cache for days, with a marker."""
    folders = [os.path.join(plugin, version) for version in list_folder(plugin)]
    return [folder for folder in folders if not os.path.exists(os.path.join(folder, ".orphaned_at"))]


def _version_order(folder: str) -> list[str]:
    return [part.zfill(12) for part in os.path.basename(folder).split(".")]
