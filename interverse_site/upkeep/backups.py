"""Backs the database up to a file, and restores it from one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from django.contrib.admin.models import DELETION, LogEntry
from django.contrib.auth.models import User
from django.db import Error, connection

from canaries.models import Modification
from canaries.notify.notices import publish_notices
from canaries.upkeep.deleting import notices_without_project, reverts_of
from evidence.db.database import MIGRATION_SECONDS, dated_path, has_database, prepare_database
from evidence.db.sqlite_files import first_bytes
from evidence.models import DeletedProject, Project, ProjectAlias
from evidence.wire.fields import Record
from hooks.backends import backend_for
from hooks.models import Token
from hooks.pipeline.worker import LOCK_SECONDS
from hooks.queue.spool import has_backlog, wake_worker, worker_lock
from interverse_site.cli.project_command import use_own_database
from interverse_site.upkeep import embedded, postgresql
from signals.base.files import TEMPORARY_PREFIX, Lock, make_folder, sync_folder
from signals.base.home import home_path
from signals.base.notices import write_notices
from signals.base.refusal import Refusal

ENGINES = {"sqlite": embedded, "postgresql": postgresql}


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
        os.chmod(draft, 0o600)
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
        Path(path).touch(0o600, exist_ok=False)  # fails if the name was taken meanwhile
        os.replace(draft, path)
    sync_folder(folder)
    return path


def restore(path: str, *, confirmed: bool) -> list[str]:
    """Returns the lines to print."""
    engine, withdrawn = _engine_for(path), _Withdrawn()
    with engine.checked(path) as backup:
        if not has_database():
            use_own_database("restore")
        with _alone():
            is_damaged = engine is embedded and embedded.is_damaged()  # a server looks after its own files
            has_data, former_keys = (True, []) if is_damaged else _contents(engine)
            if has_data and not confirmed:
                name = connection.settings_dict["NAME"]
                raise Refusal(f"The database {name} holds data. Add --yes to replace it; a copy of it will be kept.")
            if has_data and not is_damaged:
                withdrawn.read()
            kept = has_data and (embedded.set_aside() if is_damaged else back_up(None, "before-restore"))
            connection.close()
            engine.load(backup)
    prepare_database()
    lines = [f"Restored {path}.", *withdrawn.withdraw_again()]
    for key in former_keys:
        if Project.objects.known_as(key) is None:
            write_notices(key, notices_without_project(key))
    for project in Project.objects.all():
        publish_notices(project)
    return [*lines, f"What it replaced is kept as {kept}"] if kept else lines


@dataclass
class _Withdrawn:
    """What people have taken back, which a restore must not bring back."""

    tokens: dict[str, datetime | None] = field(default_factory=dict)  # when each digest was revoked
    users: list[str] = field(default_factory=list)  # deactivated or deleted
    reverts: dict[str, list[Record]] | None = None  # by project; None if they cannot be read

    def read(self) -> None:
        """As much as can be read: the schema may be of any version."""
        with suppress(Error):
            self.tokens = dict(Token.objects.exclude(revoked_at=None).values_list("digest", "revoked_at"))
            deletions = LogEntry.objects.filter(action_flag=DELETION, content_type__model="user")
            active = dict(User.objects.values_list("username", "is_active"))
            names = {*active, *deletions.values_list("object_repr", flat=True)}
            self.users = [name for name in names if not active.get(name)]
            self.reverts = {project.key: reverts_of(project) for project in Project.objects.all()}
            self.reverts |= {deleted.key: deleted.reverts for deleted in DeletedProject.objects.all()}

    def withdraw_again(self) -> Iterator[str]:
        for token in Token.objects.filter(revoked_at=None, digest__in=self.tokens):
            Token.objects.filter(pk=token.pk).update(revoked_at=self.tokens[token.digest])
            yield f"The token {token.name} stays revoked."
        for user in User.objects.filter(is_active=True, username__in=self.users):
            User.objects.filter(pk=user.pk).update(is_active=False)
            yield f"{user.username} stays deactivated."
        for key, records in (self.reverts or {}).items():
            known = reverts_of(project) if (project := Project.objects.known_as(key)) else []
            later = [record for record in records if record not in known]
            if later and not DeletedProject.objects.known_as(key):
                backend_for(key, "").send(later, source="import")
                if agents := sorted({record["agent"] for record in later if "agent" in record}):
                    yield f"In {key}, these stay reverted: {', '.join(agents)}."
        if self.reverts is None:  # with no database to tell what was taken back since the backup, a person must look
            for name in Token.objects.filter(revoked_at=None).values_list("name", flat=True):
                yield f"The token {name} works. If it was revoked after the backup, revoke it again."
            for agent, key in Modification.objects.live().values_list("group_id", "project__key"):
                yield f"The override of {agent} in {key} holds. If it was reverted after the backup, revert it again."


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
        return bool(keys) or any(model.objects.exists() for model in (User, Token, DeletedProject)), keys
    return True, []
