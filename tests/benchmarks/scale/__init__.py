"""A team's server at 1,000,000 evidence rows, 100,000 sessions and 200 canaries, all simulated, on both databases."""

import shutil
import subprocess
import sys

from tests.support.databases import POSTGRESQL_URL
from tests.support.paths import ROOT

RUN = [sys.executable, "-u", "-m", "tests.benchmarks.scale"]
NOT_INSTALLED = 127


def main() -> bool:
    embedded = subprocess.run([*RUN, "sqlite"]).returncode
    own_server = [] if POSTGRESQL_URL else [shutil.which("bash"), ROOT / ".ci" / "with-postgres"]
    postgresql = subprocess.run([*own_server, *RUN, "postgresql"]).returncode
    if postgresql == NOT_INSTALLED:
        print("PostgreSQL was not measured.")
    return embedded == 0 and postgresql in (0, NOT_INSTALLED)
