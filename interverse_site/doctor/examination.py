"""Runs every check. One that cannot be made is itself reported, and the others go on."""

from collections.abc import Callable, Iterable
from functools import partial

from evidence.db.database import database_errors, has_database
from evidence.wire.fields import Record
from hooks.team.enrolment import Enrolment
from interverse_site.doctor import machine, routing, storage
from interverse_site.doctor.results import ERROR, OK, Checked, Result
from signals.base.checkout import find_checkout
from signals.base.refusal import Refusal

Checks = dict[str, Callable[[], Iterable[Result]]]


def examine(folder: str, ask: Callable[[str], Record]) -> list[Checked]:
    """`ask` gives an operation's report. It is asked only where that creates no database."""
    checkout = find_checkout(folder)
    of_machine: Checks = {
        "backlog": machine.check_backlog,
        "set aside": machine.check_set_aside,
        "hook errors": machine.check_log,
        "home folder": machine.check_home,
        "settings": partial(machine.check_settings, checkout),
        "reader": machine.check_reading,
        "companions": machine.check_companions,
    }
    try:
        enrolment = Enrolment.load()
    except Refusal:
        # It is not known where the data is. The check of the settings names the damaged file.
        return _run({"wiring": partial(machine.check_wiring, checkout, has_data=False), **of_machine})
    server = enrolment.server_for_command(checkout.project_key)
    stored = _run({"database": partial(storage.check_database, enrolment.servers())})
    team = _run({"team server": partial(storage.check_servers, enrolment, checkout)})
    has_data = has_database() and all(result.level == OK for _, result in stored)
    can_ask = all(result.level != ERROR for _, result in team) if server else has_data
    checks: Checks = {
        "project": partial(storage.check_project, checkout, enrolment, has_data=has_data),
        "wiring": partial(machine.check_wiring, checkout, has_data=has_data),
        "last event": partial(machine.check_last_event, checkout, has_data=has_data and not server),
        "reviews": partial(machine.check_unseen, checkout, has_data=has_data and not server),
        "routing file": partial(routing.check_routing, checkout, ask if can_ask else None),
        "notifications": partial(storage.check_notifications, has_data=has_data),
    }
    return stored + team + _run(checks | of_machine)


def _run(checks: Checks) -> list[Checked]:
    results: list[Checked] = []
    for name, check in checks.items():
        try:
            with database_errors():
                for result in check():
                    results.append((name, result))
        except (Refusal, OSError) as error:
            results.append((name, Result(ERROR, f"It cannot be checked: {error}", "Mend that, and run doctor again.")))
    return results
