"""Tells which findings are the same problem. Nothing here needs Django; docs/score.md gives the method."""

from evidence.faults.likeness import group_faults, pair_findings, same_file
from evidence.faults.terms import terms_of

__all__ = ["group_faults", "pair_findings", "same_file", "terms_of"]
