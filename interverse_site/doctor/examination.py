"""Runs every check. One that cannot be made is itself reported, and the others go on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from evidence.db.database import database_errors, has_database
from evidence.wire.fields import Record
from hooks.team.enrolment import Enrolment
from interverse_site.doctor import configuration, connections, database, recording, routing
from interverse_site.doctor.results import ERROR, OK, Checked, Result
from signals.base.checkout import find_checkout
from signals.base.refusal import Refusal


def examine(folder: str, status: Callable[[], Record]) -> list[Checked]:
    """`status` gives the report of the command of that name. It is asked only where that creates no database."""
    checkout, enrolment = find_checkout(folder), Enrolment.load()
    server = enrolment.server_for_command(checkout.project_key)
    stored = list(_attempt("database", partial(database.check_database, enrolment.servers())))
    team = list(_attempt("team server", partial(connections.check_servers, enrolment, checkout)))
    has_data = has_database() and _all_well(stored)
    can_ask = _all_well(team) if server else has_data
    checks: dict[str, Callable[[], Iterable[Result]]] = {
        "wiring": partial(recording.check_wiring, checkout, has_data=has_data),
        "last event": partial(recording.check_last_event, checkout, has_data=has_data and not server),
        "backlog": recording.check_backlog,
        "set aside": recording.check_set_aside,
        "hook errors": recording.check_log,
        "home folder": configuration.check_home,
        "settings": partial(configuration.check_settings, checkout),
        "routing file": partial(routing.check_routing, checkout, status if can_ask else None),
        "notifications": partial(connections.check_notifications, has_data=has_data),
        "companions": configuration.check_companions,
    }
    return [*stored, *team, *(found for name, check in checks.items() for found in _attempt(name, check))]


def _attempt(name: str, check: Callable[[], Iterable[Result]]) -> Iterator[Checked]:
    try:
        with database_errors():
            yield from ((name, result) for result in check())
    except (Refusal, OSError) as error:
        yield name, Result(ERROR, f"It cannot be checked: {error}", "Mend that, and run doctor again.")


def _all_well(results: Iterable[Checked]) -> bool:
    return all(result.level == OK for _, result in results)
