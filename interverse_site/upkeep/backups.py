"""Backs the database up to a file, and restores it from one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from types import ModuleType

from django.contrib.auth.models import User
from django.db import Error, connection

from canaries.notify.notices import publish_notices
from evidence.db.database import MIGRATION_SECONDS, dated_path, has_database, prepare_database
from evidence.db.sqlite_files import first_bytes
from evidence.models import Project, ProjectAlias
from hooks.api.operations import NO_NOTICES
from hooks.models import Token
from hooks.pipeline.worker import LOCK_SECONDS
from hooks.queue.spool import has_backlog, wake_worker, worker_lock
from interverse_site.cli.lookups import use_own_database
from interverse_site.upkeep import embedded, postgresql
from signals.base.files import TEMPORARY_PREFIX, Lock, make_folder, sync_folder
from signals.base.home import home_path
from signals.base.notices import write_notices
from signals.base.refusal import Refusal

ENGINES = {"sqlite": embedded, "postgresql": postgresql}


class HoldsData(Refusal):
    """The database holds data, so a person must confirm before it is replaced."""


def back_up(given: str | None, stem: str = "interverse") -> str:
    """To that file, or under a dated name in that folder. Returns the path, which never holds half a backup."""
    engine = ENGINES[connection.vendor]
    if not given:
        given = home_path("backups")
        make_folder(given)
    is_folder = os.path.isdir(given) or given.endswith(os.sep)
    path = os.path.abspath(dated_path(given, stem, engine.SUFFIX) if is_folder else given)
    if os.path.lexists(path):
        raise Refusal(f"{path} exists already. Give another name, or a folder for a dated one.")
    folder = os.path.dirname(path)
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        raise Refusal(f"{folder} is not a folder that you can write to.")
    with TemporaryDirectory(prefix=TEMPORARY_PREFIX, dir=folder) as scratch:
        draft = os.path.join(scratch, "backup")
        engine.dump(draft)
        _publish(draft, path)
    return path


def restore(path: str, *, confirmed: bool) -> str | None:
    """Returns where the data that it replaced is kept, if there was any."""
    engine = _engine_for(path)
    with engine.checked(path) as backup:
        if not has_database():
            use_own_database("restore")
        with _alone():
            is_damaged = engine.is_damaged()
            has_data, former_keys = (True, []) if is_damaged else _contents(engine)
            if has_data and not confirmed:
                raise HoldsData(f"The database {connection.settings_dict['NAME']} holds data.")
            kept = None
            if is_damaged:
                kept = embedded.set_aside()
            elif has_data:
                kept = back_up(None, "before-restore")
            connection.close()
            engine.load(backup)
    prepare_database()
    _rewrite_notices(former_keys)
    return kept


def _publish(draft: str, path: str) -> None:
    os.chmod(draft, 0o600)
    with open(draft, "rb") as file:
        os.fsync(file.fileno())
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))  # fails if the name was taken meanwhile
    os.replace(draft, path)
    sync_folder(os.path.dirname(path))


def _engine_for(path: str) -> ModuleType:
    start, own = first_bytes(path, 64), ENGINES[connection.vendor]
    maker = next((engine for engine in ENGINES.values() if start.startswith(engine.MAGIC)), None)
    if maker is None:
        raise Refusal(f"{path} is not a backup of Interverse. Give a file that `backup` wrote.")
    if maker is not own:
        raise Refusal(f"{path} is a backup of {maker.NAME}, but this machine uses {own.NAME}. See docs/operations.md.")
    return own


@contextmanager
def _alone() -> Iterator[None]:
    """Meanwhile no worker stores and no command migrates. Hooks go on spooling."""
    try:
        with worker_lock(LOCK_SECONDS), Lock(home_path("locks", "migrate"), MIGRATION_SECONDS):
            yield
    finally:
        if has_backlog():
            wake_worker()


def _contents(engine: ModuleType) -> tuple[bool, list[str]]:
    """Whether the database holds anything, and its projects' keys. Its schema may be of any version."""
    if not (tables := set(connection.introspection.table_names())):
        return False, []
    engine.check_replaceable(tables)
    with suppress(Error):
        keys = [*Project.objects.values_list("key", flat=True), *ProjectAlias.objects.values_list("key", flat=True)]
        return bool(keys) or User.objects.exists() or Token.objects.exists(), keys
    return True, []


def _rewrite_notices(former_keys: list[str]) -> None:
    for key in former_keys:
        if Project.objects.known_as(key) is None:
            write_notices(key, NO_NOTICES)
    for project in Project.objects.all():
        publish_notices(project)
