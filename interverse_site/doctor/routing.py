"""Whether the routing files can be read, and agree with the overrides."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from canaries.routing.routing_entries import UnreadableRouting
from canaries.routing.routing_file import RoutingFile
from evidence.confidence import read_confidence
from evidence.wire.fields import Record
from interverse_site.doctor.results import ERROR, NOTE, OK, WARNING, Result, run
from signals.base.checkout import Checkout


def check_routing(checkout: Checkout, status: Callable[[], Record] | None) -> Iterator[Result]:
    file = RoutingFile(checkout.root)
    try:
        file.read()
    except UnreadableRouting as error:
        yield Result(ERROR, f"{error}, so no exclusion in it holds.", "Mend it in an editor, or restore it from git.")
        return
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
    if not elsewhere and not report["pending"]:
        yield Result(OK, "No drift from the overrides.")
