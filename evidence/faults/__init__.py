"""Tells which findings are the same problem. Nothing here needs Django; docs/score.md gives the method."""

from evidence.faults.grouping import group_faults
from evidence.faults.pairing import pair_findings

__all__ = ["group_faults", "pair_findings"]
