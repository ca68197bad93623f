import os
import subprocess
import sys

import pytest

from tests.support.paths import ROOT
from tests.support.sandbox import Sandbox

FACTS = (
    """SELECT t.name, c.name, lower(c.type), c."notnull", c.pk FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table'""",
    """SELECT t.name, i."unique", i.partial, (SELECT group_concat(name) FROM pragma_index_info(i.name))
    FROM sqlite_master t, pragma_index_list(t.name) i WHERE t.type = 'table'""",
    "SELECT app, name FROM django_migrations",
    """SELECT g.name, p.codename FROM auth_group g JOIN auth_group_permissions l ON l.group_id = g.id
    JOIN auth_permission p ON p.id = l.permission_id""",
)


@pytest.mark.slow
def test_a_new_database_is_what_the_migrations_make(tmp_path):
    created, migrated = Sandbox(tmp_path / "created"), Sandbox(tmp_path / "migrated")
    created.run("quality")
    os.makedirs(migrated.home, exist_ok=True)
    command = [sys.executable, "-m", "django", "migrate", "--settings", "interverse_site.settings"]
    subprocess.run(command, cwd=ROOT, env=migrated.env, check=True, capture_output=True)
    for query in FACTS:
        assert sorted(created.rows(query)) == sorted(migrated.rows(query)) != []


KILLS = {
    "between a migration and its record": """
record = MigrationRecorder.record_applied
MigrationRecorder.record_applied = lambda self, app, name: os._exit(9) if app == "canaries" else record(self, app, name)
""",
    "after the last migration": "post_migrate.connect(lambda **_: os._exit(9), weak=False)",
}


@pytest.mark.slow
@pytest.mark.parametrize("moment", KILLS)
def test_a_killed_migrate_leaves_a_database_that_the_next_command_completes(sandbox, moment):
    killed = f"""
import os, django
from django.core.management import call_command
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.signals import post_migrate
{KILLS[moment]}
django.setup()
call_command("migrate")
"""
    sandbox.home.mkdir()
    env = sandbox.env | {"DJANGO_SETTINGS_MODULE": "interverse_site.settings"}
    assert subprocess.run([sys.executable, "-c", killed], cwd=ROOT, env=env, capture_output=True).returncode == 9
    assert sandbox.json("status")["canaries"] == []
    assert sandbox.rows("SELECT count(*) FROM modifications") == [(0,)]
    assert ("reviewer", "apply_override") in sandbox.rows(FACTS[-1])
