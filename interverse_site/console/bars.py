"""The small bars inside tables, as positions in percent."""

from collections.abc import Mapping
from typing import Any, NamedTuple

RANKS = {"p0": "P0", "p1": "P1", "p2": "P2", "p3": "P3", "unranked": "unranked"}
FATES = {fate: fate for fate in ("fixed", "dismissed", "left", "open")}


class ScoreBar(NamedTuple):
    x: str
    width: str
    value: str


class Segment(NamedTuple):
    rank: str
    label: str
    findings: int
    x: str
    width: str


def score_bar(agent: Mapping[str, Any]) -> ScoreBar | None:
    if agent["score"] is None:
        return None
    low, high = agent["score_low"], agent["score_high"]
    return ScoreBar(f"{low:.1%}", f"{high - low:.1%}", f"{agent['score']:.1%}")


def severity_bar(counts: Mapping[str, Any]) -> list[Segment]:
    return _stacked(counts, RANKS)


def fate_bar(counts: Mapping[str, Any]) -> list[Segment]:
    return _stacked(counts, FATES)


def _stacked(counts: Mapping[str, Any], labels: Mapping[str, str]) -> list[Segment]:
    present = {rank: counts[rank] for rank in labels if counts.get(rank)}
    total, start, segments = sum(present.values()), 0, []
    for rank, count in present.items():
        segments.append(Segment(rank, labels[rank], count, f"{start / total:.1%}", f"{count / total:.1%}"))
        start += count
    return segments
