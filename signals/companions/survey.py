"""The ecosystem as it stands on this machine, in plain values and as a drawing."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import mean
from typing import Any

from signals.base.files import read_object
from signals.base.refusal import Refusal
from signals.companions.ecosystem import (
    GRAPH_PATH,
    OWN_MANIFEST_PATH,
    OWN_NAME,
    PROGRAMS,
    PROVIDED,
    benefits,
    installed_plugins,
    other_manifests,
    presence,
    recommendations,
)
from signals.companions.greeting import dismiss, dismissed_companions, restore

ROW = 32
SWEEPS = 4


def survey() -> dict[str, list[dict[str, Any]]]:
    """`nodes`: `name`, `status` (installed, provided or missing), `description`, `dismissed`, and `wanted_by`, the
    installed plugins that would gain from it. `edges`: `from` (which gains), `to`, `relationship`, `benefit` and
    `recommended`.
    """
    graph, installed = read_object(GRAPH_PATH), installed_plugins()
    manifests = {OWN_NAME: read_object(OWN_MANIFEST_PATH)} | other_manifests(installed)
    edges = _edges(graph, manifests)
    names = {*graph["plugins"], *manifests, *(edge["to"] for edge in edges)}
    wanted = [edge for edge in edges if presence(edge["from"], installed) == "installed"]
    dismissed = dismissed_companions()
    nodes = [
        {
            "name": name,
            "status": presence(name, installed),
            "description": graph["plugins"].get(name, ""),
            "dismissed": name in dismissed,
            "wanted_by": [edge["from"] for edge in wanted if edge["to"] == name],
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


def set_dismissed(names: list[str], *, everything: bool, undo: bool) -> list[str]:
    """Returns the companions that this applied to."""
    nodes, dismissed = survey()["nodes"], sorted(dismissed_companions())
    known = {name.lower(): name for name in [*dismissed, *(node["name"] for node in nodes)]}
    if unknown := [name for name in names if name.lower() not in known]:
        raise Refusal(f"No companion is named {', '.join(unknown)}. These are known: {', '.join(sorted(known))}.")
    chosen = [known[name.lower()] for name in names]
    if everything:
        chosen = dismissed if undo else [node["name"] for node in nodes if node["status"] == "missing"]
    try:
        (restore if undo else dismiss)(chosen)
    except OSError as error:
        raise Refusal(f"Cannot save the state of the tips: {error}") from error
    return chosen


@dataclass(frozen=True)
class Drawing:
    """Nodes gain a `y`. Edges gain a `path`, in a box 100 wide, and a `state`: working, missing or idle."""

    height: int
    left: list[dict[str, Any]]
    right: list[dict[str, Any]]
    edges: list[dict[str, Any]]


def draw(nodes: list[dict[str, Any]], edges: list[dict[str, Any]]) -> Drawing:
    named = {node["name"]: node for node in nodes}
    pairs = [(edge["from"], edge["to"]) for edge in edges]
    height = ROW * max(len({pair[0] for pair in pairs}), len({pair[1] for pair in pairs}))
    left = _spread(sorted({pair[0] for pair in pairs}), height)
    for _ in range(SWEEPS):
        right = _spread(_facing(left, pairs), height)
        left = _spread(_facing(right, [(end, start) for start, end in pairs]), height)
    curves = [
        edge | {"path": _curve(left[edge["from"]], right[edge["to"]]), "state": _state(edge, named[edge["to"]])}
        for edge in edges
    ]
    return Drawing(
        height,
        [named[name] | {"y": y} for name, y in left.items()],
        [named[name] | {"y": y} for name, y in right.items()],
        sorted(curves, key=lambda edge: edge["state"] != "idle"),
    )


def _spread(names: list[str], height: int) -> dict[str, int]:
    return {name: round(height * (index + 0.5) / len(names)) for index, name in enumerate(names)}


def _facing(placed: dict[str, int], pairs: list[tuple[str, str]]) -> list[str]:
    """Each node goes level with the middle of its neighbours, so that few lines cross."""
    neighbours = defaultdict(list)
    for start, end in pairs:
        neighbours[end].append(placed[start])
    return sorted(neighbours, key=lambda name: (mean(neighbours[name]), name))


def _curve(start: int, end: int) -> str:
    return f"M0 {start}C50 {start} 50 {end} 100 {end}"


def _state(edge: dict[str, Any], companion: dict[str, Any]) -> str:
    if edge["from"] not in companion["wanted_by"]:
        return "idle"
    return "missing" if companion["status"] == "missing" else "working"
