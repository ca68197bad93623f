"""The libraries that every command imports, and our pure functions, for `forking`."""

import gc
from importlib import import_module

for name in (
    *("django.contrib.admin", "django.contrib.auth.hashers", "django.core.mail", "django.core.management"),
    *("django.core.management.commands.migrate", "django.db.backends.sqlite3.base", "django.db.migrations.executor"),
    *("django.template.defaulttags", "django.views.generic", "environ", "rich.console", "rich.table"),
    *("genai_prices.data", "httpx2", "httpcore2", "waitress", "django.views.debug", "orjson"),
    *("canaries.judge", "evidence.faults", "evidence.reports", "evidence.roles"),
):
    import_module(name)
gc.freeze()
