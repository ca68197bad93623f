"""The real settings, loaded under a throwaway HOME and a cleared environment."""

import atexit
import os
import shutil
import tempfile

KEPT = ("PATH", "TMPDIR", "PYTEST_", "INTERVERSE_TEST_")

for name in [name for name in os.environ if not name.startswith(KEPT)]:
    del os.environ[name]
scratch = tempfile.mkdtemp(prefix="interverse-tests-")
atexit.register(shutil.rmtree, scratch, ignore_errors=True)
os.environ.update(HOME=scratch, LANG="C.UTF-8", DJANGO_SETTINGS_MODULE="tests.settings")
if url := os.environ.get("INTERVERSE_TEST_DATABASE_URL"):
    os.environ["DATABASE_URL"] = url

from interverse_site.settings import *  # noqa: E402, F403

os.environ.pop("DATABASE_URL", None)
if not url:
    DATABASES["default"]["TEST"] = {"NAME": os.path.join(scratch, "test.db")}  # noqa: F405 -- threads need a file
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA synchronous=OFF"  # noqa: F405
SECRET_KEY = os.urandom(32).hex()
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
