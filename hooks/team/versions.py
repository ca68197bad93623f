"""What a laptop and a server do when the other runs an older Interverse."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from evidence.wire.fields import Record

# A laptop sends its level, and the server answers with its own. A side that gives none runs version 0.1.
LEVEL = 2

# What version 0.1 reads of a report's arguments. It ignores any other, and so would answer another question.
FIRST_ARGUMENTS = {"quality": ("agent", "days"), "status": (), "overrides": ()}
# Version 0.1 stores these without their newer fields. Sent again, they fill those in.
GROWN_KINDS = ("run", "verdict", "review")

_NOT_UNDERSTOOD = re.compile(r"kind must be one of|\w+ record: ")


def for_first_version(answer: Record) -> Record:
    """The hooks of version 0.1 word every alert as that of an exclusion, so they are told of no other kind."""
    if "notices" not in answer:
        return answer
    alerts = [alert for alert in answer["notices"]["alerts"] if alert.get("kind", "exclude") == "exclude"]
    return answer | {"notices": answer["notices"] | {"alerts": alerts}}


def ignored_arguments(operation: str, arguments: Mapping[str, object]) -> list[str]:
    known = FIRST_ARGUMENTS.get(operation)
    return [] if known is None else [name for name, value in arguments.items() if value and name not in known]


def is_not_understood(rejection: Record) -> bool:
    """Every record that is sent has passed our own checks, so a complaint about its shape means an older server."""
    return bool(_NOT_UNDERSTOOD.match(rejection["reason"]))


def worth_sending_again(records: Sequence[Record], rejected: Sequence[Record]) -> list[Record]:
    """The records that an older server did not understand, or stored only in part."""
    rejection_of = {rejection["index"]: rejection for rejection in rejected}
    kept = []
    for index, record in enumerate(records):
        if index in rejection_of:
            if is_not_understood(rejection_of[index]):
                kept.append(record)
        elif record["kind"] in GROWN_KINDS or record.get("source") == "ci":
            kept.append(record)
    return kept
