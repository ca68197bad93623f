"""The installed plugins, and who gains from whom: the shipped graph, extended by their manifests. On the fast path.

Reading is lenient here, since another plugin's mistake must not cost a session anything. `authoring` is strict.
"""

import os

from signals.base.fastjson import JsonObject, as_dict, as_list, as_text
from signals.base.files import list_folder, read_object
from signals.base.home import client_config_path
from signals.base.text import printable

OWN_NAME = "interverse"
PROVIDED = (OWN_NAME, "interband", "intercheck", "interline", "interpulse", "interspect", "interstat")
# Manifests name these as they name plugins, but they are programs.
PROGRAMS = {"beads": "bd", "intercore": "ic"}
NAME_LIMIT = 64
GRAPH_PATH = os.path.join(os.path.dirname(__file__), "data", "companion-graph.json")
OWN_MANIFEST_PATH = os.path.join(os.path.dirname(__file__), "data", "integration.json")
MANIFEST = ".claude-plugin/integration.json"
RANKS = ("recommended", "optional")
BENEFIT_LIMIT = 160


class Ecosystem:
    """In an edge, `from` gains when `to` is present. The graph's `benefit` wins over a manifest's; it may be empty."""

    def __init__(self, installed: dict[str, str], own_manifest: JsonObject) -> None:
        graph, self.installed = read_object(GRAPH_PATH), installed
        manifests = {name: read_object(f"{folder}/{MANIFEST}") for name, folder in installed.items()}
        manifests[OWN_NAME] = own_manifest
        self.descriptions = {name: "" for name, manifest in manifests.items() if manifest} | graph["plugins"]
        edges, recommended = {}, set()
        for plugin, manifest in manifests.items():
            recommended |= {(plugin, name) for name in companions(manifest, "recommended")}
            features = map(as_dict, reversed(as_list(manifest.get("integrated_features"))))
            gains = {as_text(feature.get("requires")): as_text(feature.get("feature")) for feature in features}
            for name in companions(manifest, *RANKS):
                benefit = printable(gains.get(name, ""), BENEFIT_LIMIT)
                edges[plugin, name] = {"from": plugin, "to": name, "relationship": "enhances", "benefit": benefit}
        edges |= {(edge["from"], edge["to"]): edge for edge in graph["edges"]}
        self.edges: list[JsonObject] = [edge | {"recommended": pair in recommended} for pair, edge in edges.items()]

    def status(self, name: str) -> str:
        """`installed`, `provided` (by Interverse) or `missing`."""
        if name == OWN_NAME or name in self.installed or (name in PROGRAMS and is_on_path(PROGRAMS[name])):
            return "installed"
        return "provided" if name in PROVIDED else "missing"


def installed_plugins() -> dict[str, str]:
    """Name to the folder of its newest version, enabled or not."""
    cache = client_config_path("plugins", "cache")
    plugins = {}
    for marketplace in list_folder(cache):
        for name in filter(is_plugin_name, list_folder(os.path.join(cache, marketplace))):
            versions = list_folder(plugin := os.path.join(cache, marketplace, name))
            for version in sorted(versions, key=lambda version: [part.zfill(12) for part in version.split(".")]):
                # The client leaves a removed or replaced version in its cache, with a marker.
                if os.path.isdir(folder := f"{plugin}/{version}") and not os.path.exists(f"{folder}/.orphaned_at"):
                    plugins[name] = folder
    return plugins


def is_plugin_name(name: object) -> bool:
    """Names end up in file names, and in commands that people paste."""
    if not isinstance(name, str) or len(name) > NAME_LIMIT:
        return False
    return name.isascii() and name[:1].isalnum() and all(c.isalnum() or c in "-_." for c in name)


def is_on_path(program: str) -> bool:
    paths = (os.path.join(folder, program) for folder in os.environ.get("PATH", "").split(os.pathsep) if folder)
    return any(os.path.isfile(path) and os.access(path, os.X_OK) for path in paths)


def companions(manifest: JsonObject, *ranks: str) -> list[str]:
    lists = as_dict(manifest.get("companions"))
    return list(dict.fromkeys(name for rank in ranks for name in as_list(lists.get(rank)) if is_plugin_name(name)))
