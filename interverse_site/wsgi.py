"""The site for any WSGI server. `serve` runs it with waitress."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.urls import reverse

from interverse_site import SETTINGS_MODULE

if not settings.configured:
    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS_MODULE
_site = get_wsgi_application()
_RECORDS = reverse("api", args=["records"])
# SQLite's waiting writers poll for its lock, so under load one of them may never get it. Here they queue.
# On PostgreSQL a second batch can use the time that the first waits; more would only contend for the interpreter.
_storing = ThreadPoolExecutor(1 if connection.vendor == "sqlite" else 2, "storing")


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    """Batches of records have threads of their own, since a thread keeps the most memory that it ever needed."""
    if environ.get("PATH_INFO") == _RECORDS:
        return _storing.submit(_site, environ, start_response).result()
    return _site(environ, start_response)
