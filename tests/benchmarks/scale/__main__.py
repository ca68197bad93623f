"""One database's figures. Django is set up for that database, so each needs a process of its own."""

import os
import sys
import tempfile

from evidence.db.database import prepare_database
from interverse_site.entry import SETTINGS_MODULE
from tests.support.databases import POSTGRESQL_URL, own_database
from tests.support.sandbox import Sandbox

server = {"sqlite": "", "postgresql": POSTGRESQL_URL}[sys.argv[1]]
with tempfile.TemporaryDirectory() as folder, own_database(server) as one, own_database(server) as other:
    full, empty = Sandbox(f"{folder}/full"), Sandbox(f"{folder}/empty")
    full.env |= one
    empty.env |= other
    os.environ.clear()
    os.environ.update(full.env, DJANGO_SETTINGS_MODULE=SETTINGS_MODULE)
    prepare_database()

    from tests.benchmarks.scale.filling import fill
    from tests.benchmarks.scale.measures import measure

    print(f"{sys.argv[1]}: {fill(full)}")
    sys.exit(not measure(full, empty))
