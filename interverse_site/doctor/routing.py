"""Whether the routing files can be read, and agree with the overrides."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from canaries.routing.routing_entries import (
    UnreadableRouting,
    checked_adjustment,
    entries_in_force,
    entry_action,
    entry_agent,
    is_lifted,
)
from canaries.routing.routing_file import RoutingFile
from evidence.confidence import read_confidence
from evidence.roles.limits import limits_of
from evidence.wire.fields import Record
from interverse_site.doctor.results import ERROR, NOTE, OK, WARNING, Result, run
from signals.base.checkout import Checkout
from signals.base.fastjson import as_dict
from signals.base.notices import read_notices
from signals.base.refusal import Refusal


def check_routing(
    checkout: Checkout, status: Callable[[], Record] | None, overrides: Callable[[], Record] | None = None
) -> Iterator[Result]:
    file = RoutingFile(checkout.root)
    try:
        document = file.read()
    except UnreadableRouting as error:
        yield Result(ERROR, f"{error}, so no override in it holds.", "Mend it in an editor, or restore it from git.")
        return
    notices = read_notices(checkout.project_key)
    ignored = list(_ignored_adjustments(file, document, notices))
    yield from ignored
    yield from _limits(entries_in_force(document, notices), overrides)
    if status is None:
        yield Result(NOTE, "It can be read, but there are no overrides at hand to compare it with.", run("status"))
        return
    report = status()
    own = read_confidence(checkout.root)[1]  # these are reported with the settings
    elsewhere = [warning for warning in report["warnings"] if warning not in own]
    yield from (Result(WARNING, warning, "Mend that file in its checkout.") for warning in elsewhere)
    for drift in report["pending"]:
        action = ("revert", drift["agent"]) if drift["kind"] == "gone" else ("sync",)
        yield Result(WARNING, drift["text"], f"{run('override', *action)} in that checkout.")
    if not ignored and not elsewhere and not report["pending"]:
        yield Result(OK, "No drift from the overrides.")


def _ignored_adjustments(file: RoutingFile, document: Record, notices: Record) -> Iterator[Result]:
    mend = f"Mend or remove it in {file.path}."
    listed = document.get("adjustments") or []
    if not isinstance(listed, list):
        yield Result(WARNING, f'"adjustments" in {file.relative} is not a list, and is ignored.', mend)
        return
    in_force = entries_in_force(document, notices)
    for number, entry in enumerate(listed, 1):
        agent = entry_agent(as_dict(entry))
        name = f'Entry {number} of "adjustments"' + (f", for {agent}," if agent else "")
        try:
            checked = checked_adjustment(entry)
        except Refusal as refusal:
            yield Result(WARNING, f"{name} is ignored. {refusal}", mend)
            continue
        if checked not in in_force and not is_lifted(checked, notices):
            yield Result(WARNING, f"{name} is ignored. An agent has one override at a time, and it has another.", mend)


def _limits(in_force: list[Record], overrides: Callable[[], Record] | None) -> Iterator[Result]:
    """The ledger knows in which workflows an agent has run. Without it, the name alone tells some."""
    limits = {entry_agent(entry): limits_of(entry_agent(entry), entry_action(entry)) for entry in in_force}
    if in_force and overrides:
        limits |= {row["agent"].lower(): row["limits"] for row in overrides()["overrides"] if row.get("limits")}
    for sentence in filter(None, limits.values()):
        yield Result(NOTE, sentence, "Where that matters, change the workflow that starts it.")
