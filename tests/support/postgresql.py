import pytest

from tests.support.databases import POSTGRESQL_URL

postgresql_only = pytest.mark.skipif(not POSTGRESQL_URL, reason="needs PostgreSQL; that run of the suite has it")
