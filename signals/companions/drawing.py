"""Lays the companion graph out in two columns: plugins on the left, and the companions they gain from on the right."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from statistics import mean
from typing import Any

ROW = 32
SWEEPS = 4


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
