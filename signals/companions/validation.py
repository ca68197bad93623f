"""The rules for a manifest and for a graph, and where the two must agree. Pure."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from signals.base.fastjson import as_dict, as_text
from signals.companions.ecosystem import RANKS, companions
from signals.companions.plugins import OWN_NAME, PROGRAMS, is_plugin_name

RELATIONSHIPS = ("enhances", "requires-for-feature")


def _is_text(value: object) -> bool:
    return bool(as_text(value).strip())


def _is_feature(value: object) -> bool:
    entry = as_dict(value)
    return _is_text(entry.get("feature")) and _is_text(entry.get("requires")) and _is_text(entry.get("fallback", "-"))


def _list_of(test: Callable[[object], bool]) -> Callable[[object], bool]:
    return lambda value: isinstance(value, list) and all(map(test, value))


# Published manifests leave out any of these, so each is checked only where it is present.
MANIFEST_RULES: dict[str, tuple[Callable[[Any], object], str]] = {
    "ecosystem": (lambda value: value == OWN_NAME, f'"{OWN_NAME}"'),
    "interbase_min_version": (lambda value: re.fullmatch(r"\d+\.\d+\.\d+", as_text(value)), 'a version like "1.0.0"'),
    "ecosystem_only": (lambda value: isinstance(value, bool), "true or false"),
    "standalone_features": (_list_of(_is_text), "a list of texts"),
    "integrated_features": (_list_of(_is_feature), 'a list of objects with the texts "feature" and "requires"'),
    "companions": (lambda value: isinstance(value, dict), "an object"),
}


def manifest_errors(plugin: str, manifest: dict[str, Any]) -> Iterator[str]:
    for key, (is_right, expected) in MANIFEST_RULES.items():
        if key in manifest and not is_right(manifest[key]):
            yield f'{plugin}: "{key}" must be {expected}'
    for rank, names in as_dict(manifest.get("companions")).items():
        if rank not in RANKS:
            yield f'{plugin}: "companions" takes "recommended" and "optional", not "{rank}"'
        elif not _list_of(is_plugin_name)(names):
            yield f'{plugin}: "companions.{rank}" must be a list of plugin names'
    if plugin in companions(manifest, *RANKS):
        yield f"{plugin}: it names itself as a companion"


def graph_errors(edges: list[Any], known: Collection[str], manifests: dict[str, dict[str, Any]]) -> Iterator[str]:
    pairs: set[tuple[str, str]] = set()
    for number, edge in enumerate(map(as_dict, edges), 1):
        pair = (as_text(edge.get("from")), as_text(edge.get("to")))
        if not all(map(is_plugin_name, pair)):
            yield f'edge {number}: "from" and "to" must be plugin names'
            continue
        yield from (f"edge {pair[0]} -> {pair[1]}: {fault}" for fault in _edge_faults(edge, known, pair in pairs))
        pairs.add(pair)
    for plugin, manifest in manifests.items():
        for name in companions(manifest, *RANKS):
            if name != plugin and (plugin, name) not in pairs:
                yield f"{plugin}: its companion {name} has no edge {plugin} -> {name} in the graph"


def _edge_faults(edge: dict[str, Any], known: Collection[str], repeated: bool) -> Iterator[str]:
    for name in dict.fromkeys([edge["from"], edge["to"]]):
        if name not in known and name not in PROGRAMS:
            yield f"unknown plugin {name}"
    if edge["from"] == edge["to"]:
        yield "a plugin cannot be its own companion"
    if repeated:
        yield "it is listed twice"
    if edge.get("relationship") not in RELATIONSHIPS:
        yield f'"relationship" must be {" or ".join(RELATIONSHIPS)}'
    if not _is_text(edge.get("benefit")):
        yield '"benefit" must say what is gained'
