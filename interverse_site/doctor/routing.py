"""Whether the routing files can be read, and agree with the overrides."""

import os
from collections.abc import Callable, Iterator

from canaries.deciding.safeguards import why_overruled
from canaries.kinds import MODELS
from canaries.routing.routing_entries import SHARED_ACTIONS, Entry, UnreadableRouting, entries_of, in_force
from canaries.routing.routing_file import RoutingFile
from evidence.confidence import read_confidence
from evidence.roles.limits import limits_of
from evidence.wire.fields import Record
from hooks.fast.dispatching import rival_warning
from hooks.team.client import NotPermitted
from interverse_site.doctor.results import ERROR, NOTE, OK, WARNING, Result, run
from signals.base.checkout import Checkout
from signals.base.notices import read_notices


def check_routing(checkout: Checkout, ask: Callable[[str], Record] | None) -> Iterator[Result]:
    file = RoutingFile(checkout.root)
    try:
        document = file.read()
    except UnreadableRouting as error:
        yield Result(ERROR, f"{error}, so no override in it holds.", "Mend it in an editor, or restore it from git.")
        return
    notices = read_notices(checkout.project_key)
    holding = in_force(entries_of(document), notices)
    ignored = list(_ignored(file, document, holding, notices))
    yield from (Result(WARNING, message, f"Mend or remove it in {file.path}.") for message in ignored)
    yield from _in_the_way(checkout.root, holding)
    try:
        report = ask("status") if ask else None
    except NotPermitted:  # a job's token gets no report
        report = ask = None
    yield from _limits(holding, ask)
    if report is None:
        if os.path.exists(file.path):
            yield Result(NOTE, "It can be read, but was not compared with the stored overrides.", run("status"))
        else:
            yield Result(OK, "This checkout has none. The first override creates it.")
        return
    own = read_confidence(checkout.root)[1]  # these are reported with the settings
    elsewhere = [warning for warning in report["warnings"] if warning not in own]
    yield from (Result(WARNING, warning, "Mend that file in its checkout.") for warning in elsewhere)
    for drift in report["pending"]:
        action = ("revert", drift["agent"]) if drift["kind"] == "gone" else ("sync",)
        yield Result(WARNING, drift["text"], f"{run('override', *action)} in that checkout.")
    if not ignored and not elsewhere and not report["pending"]:
        yield Result(OK, "It agrees with the stored overrides.")


def _ignored(file: RoutingFile, document: Record, holding: list[Entry], notices: Record) -> Iterator[str]:
    why = 'It needs an "agent", and the "action" exclude or propose. Other kinds go under "adjustments".'
    for number, entry in enumerate(map(Entry, document["overrides"]), 1):
        if not entry.agent or entry.action not in SHARED_ACTIONS:
            yield _entry_ignored("overrides", number, entry, why)
    listed, held = document.get("adjustments") or [], [entry.written for entry in holding]
    if not isinstance(listed, list):
        yield f'"adjustments" in {file.relative} is not a list, and is ignored.'
        return
    why = "A reviewer has one override at a time, and it has another."
    for number, entry in enumerate(map(Entry, listed), 1):
        if entry.problem or (entry.written not in held and not entry.is_lifted(notices)):
            yield _entry_ignored("adjustments", number, entry, entry.problem or why)


def _entry_ignored(key: str, number: int, entry: Entry, why: str) -> str:
    whose = f", for {entry.agent}," if entry.agent else ""
    return f'Entry {number} of "{key}"{whose} is ignored. {why}'


def _limits(holding: list[Entry], ask: Callable[[str], Record] | None) -> Iterator[Result]:
    """Runs that an override cannot reach. A name shows some of them, and the stored runs show the rest."""
    limits = {entry.agent: limits_of(entry.agent, entry.action) for entry in holding}
    if holding and ask:
        limits |= {row["agent"].lower(): row["limits"] for row in ask("overrides")["overrides"] if row.get("limits")}
    for sentence in filter(None, limits.values()):
        yield Result(NOTE, sentence, "Where that matters, change the workflow that starts it.")


def _in_the_way(root: str, holding: list[Entry]) -> Iterator[Result]:
    """The client's settings, where they undo an override or would have one refused."""
    for entry in holding:
        if why := why_overruled(root, entry.change) or rival_warning(root, entry.agent, entry.action):
            yield Result(WARNING, why, f"Change that setting, or: {run('override', 'revert', entry.agent)}")
    for why in [why for model in MODELS if (why := why_overruled(root, {"model": model}))][:1]:
        yield Result(NOTE, why, "`override model` refuses such a move.")
