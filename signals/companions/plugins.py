"""Which Claude Code plugins are installed, and which Interverse stands in for. On the fast path."""

from __future__ import annotations

import os

from signals.base.files import list_folder
from signals.base.home import client_config_path

OWN_NAME = "interverse"
PROVIDED = (OWN_NAME, "interband", "intercheck", "interline", "interpulse", "interspect", "interstat")
# Manifests name these as they name plugins, but they are programs.
PROGRAMS = {"beads": "bd", "intercore": "ic"}
NAME_LIMIT = 64


def installed_plugins() -> dict[str, str]:
    """Name to the folder of its newest version, enabled or not."""
    cache = client_config_path("plugins", "cache")
    plugins = {}
    for marketplace in list_folder(cache):
        for name in filter(is_plugin_name, list_folder(os.path.join(cache, marketplace))):
            if versions := _live_versions(os.path.join(cache, marketplace, name)):
                plugins[name] = max(versions, key=_version_order)
    return plugins


def presence(name: str, installed: dict[str, str]) -> str:
    """`installed`, `provided` (by Interverse) or `missing`."""
    if name == OWN_NAME or name in installed or (name in PROGRAMS and is_on_path(PROGRAMS[name])):
        return "installed"
    return "provided" if name in PROVIDED else "missing"


def is_plugin_name(name: object) -> bool:
    """Names end up in file names, and in commands that people paste."""
    if not isinstance(name, str) or len(name) > NAME_LIMIT:
        return False
    return name.isascii() and name[:1].isalnum() and all(c.isalnum() or c in "-_." for c in name)


def is_on_path(program: str) -> bool:
    paths = (os.path.join(folder, program) for folder in os.environ.get("PATH", "").split(os.pathsep) if folder)
    return any(os.path.isfile(path) and os.access(path, os.X_OK) for path in paths)


def _live_versions(plugin: str) -> list[str]:
    """The client leaves a removed or replaced version in its cache, with a marker."""
    folders = [os.path.join(plugin, version) for version in list_folder(plugin)]
    return [folder for folder in folders if os.path.isdir(folder) and not os.path.exists(f"{folder}/.orphaned_at")]


def _version_order(folder: str) -> list[str]:
    return [part.zfill(12) for part in os.path.basename(folder).split(".")]
