"""Who gains from whom: the shipped graph, extended by the manifests of installed plugins. On the fast path.

Reading is lenient here, since another plugin's mistake must not cost a session anything. `validation` is strict.
"""

from __future__ import annotations

import os

from signals.base.fastjson import as_dict, as_list, as_text
from signals.base.files import read_object
from signals.base.text import printable
from signals.companions.plugins import OWN_NAME, is_plugin_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Manifest = dict[str, Any]
    Pair = tuple[str, str]  # a plugin, and a companion from which it gains

GRAPH_PATH = os.path.join(os.path.dirname(__file__), "data", "companion-graph.json")
OWN_MANIFEST_PATH = os.path.join(os.path.dirname(__file__), "data", "integration.json")
MANIFEST = ".claude-plugin/integration.json"
RANKS = ("recommended", "optional")
BENEFIT_LIMIT = 160


def other_manifests(installed: dict[str, str]) -> dict[str, Manifest]:
    found = {name: read_object(os.path.join(folder, MANIFEST)) for name, folder in installed.items()}
    return {name: manifest for name, manifest in found.items() if manifest and name != OWN_NAME}


def companions(manifest: Manifest, *ranks: str) -> list[str]:
    lists = as_dict(manifest.get("companions"))
    return list(dict.fromkeys(name for rank in ranks for name in as_list(lists.get(rank)) if is_plugin_name(name)))


def recommendations(manifests: dict[str, Manifest]) -> list[Pair]:
    return [(plugin, name) for plugin, manifest in manifests.items() for name in companions(manifest, "recommended")]


def benefits(graph: dict[str, Any], manifests: dict[str, Manifest]) -> dict[Pair, str]:
    """Every pair that is known. The graph's sentence wins over a manifest's; a pair may have none."""
    found = {}
    for plugin, manifest in manifests.items():
        features = _features(manifest)
        found.update({(plugin, name): features.get(name, "") for name in companions(manifest, *RANKS)})
    return found | {(edge["from"], edge["to"]): edge["benefit"] for edge in graph["edges"]}


def _features(manifest: Manifest) -> dict[str, str]:
    features = map(as_dict, reversed(as_list(manifest.get("integrated_features"))))
    return {as_text(f.get("requires")): printable(as_text(f.get("feature")), BENEFIT_LIMIT) for f in features}
