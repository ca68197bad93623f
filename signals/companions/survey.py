"""The ecosystem as it stands on this machine, in plain values and as a drawing."""

from collections import defaultdict
from operator import itemgetter
from statistics import mean
from typing import Any

from signals.base.files import read_object
from signals.companions.ecosystem import OWN_MANIFEST_PATH, PROGRAMS, PROVIDED, Ecosystem, installed_plugins
from signals.companions.greeting import dismissed_companions

ROW = 32
SWEEPS = 4


def survey() -> dict[str, list[dict[str, Any]]]:
    """`nodes`: `name`, `status` (installed, provided or missing), `description`, `dismissed`, and `wanted_by`, the
    installed plugins that would gain from it. `edges`: `from` (which gains), `to`, `relationship`, `benefit` and
    `recommended`.
    """
    ecosystem, dismissed = Ecosystem(installed_plugins(), read_object(OWN_MANIFEST_PATH)), dismissed_companions()
    edges = sorted(ecosystem.edges, key=itemgetter("from", "to"))
    names = {*ecosystem.descriptions, *(edge["to"] for edge in edges)}
    wanted = [edge for edge in edges if ecosystem.status(edge["from"]) == "installed"]
    nodes = [
        {
            "name": name,
            "status": ecosystem.status(name),
            "description": ecosystem.descriptions.get(name, ""),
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


def draw(nodes: list[dict[str, Any]], edges: list[dict[str, Any]]) -> dict[str, Any]:
    """Nodes gain a `y`. Edges gain a `path`, in a box 100 wide, and a `state`: working, missing or idle."""
    named = {node["name"]: node for node in nodes}
    gaining = sorted({edge["from"] for edge in edges})
    height = ROW * max(len(gaining), len({edge["to"] for edge in edges}))
    left = _spread(gaining, height)
    for _ in range(SWEEPS):
        right = _spread(_facing(left, edges, "from", "to"), height)
        left = _spread(_facing(right, edges, "to", "from"), height)
    curves = []
    for edge in edges:
        start, end, companion, state = left[edge["from"]], right[edge["to"]], named[edge["to"]], "idle"
        if edge["from"] in companion["wanted_by"]:
            state = "missing" if companion["status"] == "missing" else "working"
        curves.append(edge | {"path": f"M0 {start}C50 {start} 50 {end} 100 {end}", "state": state})
    return {
        "height": height,
        "left": [named[name] | {"y": y} for name, y in left.items()],
        "right": [named[name] | {"y": y} for name, y in right.items()],
        "edges": sorted(curves, key=lambda edge: edge["state"] != "idle"),
    }


def _spread(names: list[str], height: int) -> dict[str, int]:
    return {name: round(height * (index + 0.5) / len(names)) for index, name in enumerate(names)}


def _facing(placed: dict[str, int], edges: list[dict[str, Any]], start: str, end: str) -> list[str]:
    """Each node goes level with the middle of its neighbours, so that few lines cross."""
    neighbours = defaultdict(list)
    for edge in edges:
        neighbours[edge[end]].append(placed[edge[start]])
    return sorted(neighbours, key=lambda name: (mean(neighbours[name]), name))
