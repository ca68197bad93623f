"""The ecosystem as it stands on this machine, in plain values."""

from typing import Any

from signals.base.files import read_object
from signals.companions.ecosystem import GRAPH_PATH, OWN_MANIFEST_PATH, benefits, other_manifests, recommendations
from signals.companions.plugins import OWN_NAME, PROGRAMS, PROVIDED, installed_plugins, presence
from signals.companions.tips import dismissed_companions


def survey() -> dict[str, list[dict[str, Any]]]:
    """`nodes`: `name`, `status` (installed, provided or missing), `description`, `dismissed`, and `wanted_by`, the
    installed plugins that would gain from it. `edges`: `from` (which gains), `to`, `relationship`, `benefit` and
    `recommended`.
    """
    graph, installed = read_object(GRAPH_PATH), installed_plugins()
    manifests = {OWN_NAME: read_object(OWN_MANIFEST_PATH)} | other_manifests(installed)
    edges = _edges(graph, manifests)
    names = {*graph["plugins"], *manifests, *(edge["to"] for edge in edges)}
    wanted, dismissed = _wanted_by(edges, installed), dismissed_companions()
    nodes = [
        {
            "name": name,
            "status": presence(name, installed),
            "description": graph["plugins"].get(name, ""),
            "dismissed": name in dismissed,
            "wanted_by": wanted.get(name, []),
        }
        for name in sorted(names)
    ]
    return {"nodes": nodes, "edges": edges}


def has_companion(nodes: list[dict[str, Any]]) -> bool:
    """Whether a plugin of the ecosystem is installed, other than those that Interverse stands in for."""
    return any(node["status"] == "installed" and node["name"] not in (*PROVIDED, *PROGRAMS) for node in nodes)


def reasons_to_install(node: dict[str, Any], edges: list[dict[str, Any]]) -> list[str]:
    """What each installed plugin would gain from this one."""
    helped = [edge for edge in edges if edge["to"] == node["name"] and edge["from"] in node["wanted_by"]]
    return [
        f"{'recommended' if edge['recommended'] else 'optional'} for {edge['from']}"
        + (f": {edge['benefit']}" if edge["benefit"] else "")
        for edge in helped
    ]


def _edges(graph: dict[str, Any], manifests: dict[str, Any]) -> list[dict[str, Any]]:
    relationships = {(edge["from"], edge["to"]): edge["relationship"] for edge in graph["edges"]}
    recommended = set(recommendations(manifests))
    return [
        {
            "from": pair[0],
            "to": pair[1],
            "relationship": relationships.get(pair, "enhances"),
            "benefit": benefit,
            "recommended": pair in recommended,
        }
        for pair, benefit in sorted(benefits(graph, manifests).items())
    ]


def _wanted_by(edges: list[dict[str, Any]], installed: dict[str, str]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for edge in edges:
        if presence(edge["from"], installed) == "installed":
            wanted.setdefault(edge["to"], []).append(edge["from"])
    return wanted
