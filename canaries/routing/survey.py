"""The records that describe a checkout: its settings and its routing file. No database."""

from __future__ import annotations

import time
from dataclasses import asdict

from canaries.routing.routing_file import RoutingFile
from evidence.confidence import read_confidence
from evidence.wire.fields import Record
from signals.base.checkout import find_checkout
from signals.base.home import is_ci


def survey(file: RoutingFile) -> list[Record]:
    """Call it with the file locked."""
    confidence, warnings = read_confidence(file.root)
    return [
        {
            "kind": "settings",
            "at": time.time(),
            "name": find_checkout(file.root).name,
            "values": asdict(confidence),
            "warnings": warnings,
        },
        file.observe(),
    ]


def fresh_survey(file: RoutingFile) -> list[Record]:
    """For a decision, whose records go straight to the ledger."""
    settings, routing = survey(file)
    if is_ci():
        return [routing | {"is_fresh": True, "in_ci": True}]
    return [settings, routing | {"is_fresh": True}]
