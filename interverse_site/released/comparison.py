"""`canaries.pages.comparison`, whose metrics are dictionaries."""

from __future__ import annotations

from dataclasses import asdict

from canaries.models import Canary
from evidence.wire.fields import Record
from interverse_site.console import comparison
from interverse_site.console.comparison import Reading

__all__ = ["Reading", "compare"]


def compare(canary: Canary) -> tuple[list[Record], list[Reading]]:
    metrics, readings = comparison.compare(canary)
    return [asdict(metric) for metric in metrics], readings
