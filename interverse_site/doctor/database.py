"""Whether the database can be read and written, and has its migrations. It is neither created nor upgraded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from django.db import Error, connection, transaction

from evidence.db.database import check_it_is_ours, has_database, pending_migrations
from evidence.models import Project
from interverse_site.doctor.results import ERROR, OK, WARNING, Result, run
from interverse_site.environment import BUSY_SECONDS
from interverse_site.upkeep import embedded
from signals.base.refusal import Refusal
from signals.base.text import counted


def check_database(servers: Sequence[str]) -> Iterator[Result]:
    if not has_database():
        why = f"this machine reports to {servers[0]}" if servers else "it is created when it is first needed"
        yield Result(OK, f"There is none here: {why}.")
        return
    name = f"{connection.settings_dict['NAME']} ({connection.display_name})"
    try:
        yield _examine(name)
    except Refusal as refusal:
        yield Result(ERROR, str(refusal), "Or name another database in INTERVERSE_DATABASE_URL.")
    except (Error, connection.Database.Error) as error:  # type: ignore[attr-defined]
        connection.close()
        yield Result(ERROR, f"{name} cannot be used: {error}", _remedy(str(error)))


def _examine(name: str) -> Result:
    if connection.vendor == "sqlite" and embedded.is_damaged():
        return Result(ERROR, f"{name} is damaged.", f"{run('restore', 'FILE', '--yes')} with your latest backup.")
    if connection.vendor == "postgresql":
        connection.cursor().execute(f"SET lock_timeout = '{BUSY_SECONDS}s'")
    if pending := pending_migrations():
        check_it_is_ours(set(connection.introspection.table_names()))
        remedy = f"{run('status')}: any command that uses the database applies them."
        return Result(WARNING, f"{name} lacks {counted(len(pending), 'migration')}.", remedy)
    with transaction.atomic():
        projects = list(Project.objects.select_for_update(no_key=True).order_by("pk").values_list("pk"))
    return Result(OK, f"{name} has all its migrations, and holds {counted(len(projects), 'project')}.")


def _remedy(error: str) -> str:
    if "locked" in error or "lock timeout" in error:
        return "End the program that holds a transaction open on it. Events wait in the outbox until then."
    if connection.vendor == "sqlite":
        return "Check that the file and its folder are yours to write, and that the disk has room."
    return "Check that PostgreSQL is running, and the address, login and name in DATABASE_URL."
