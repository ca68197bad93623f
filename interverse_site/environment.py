"""Reads and checks the values that the settings are made from."""

import os
import secrets
import warnings
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from hooks.queue.database_choice import DATABASE_VARIABLES
from signals.base.env_file import read_env_file
from signals.base.files import Lock, read_bytes, write_atomic
from signals.base.home import home_path
from signals.base.refusal import Refusal

DEFAULT_PORT = 8000
SQLITE, POSTGRESQL = "django.db.backends.sqlite3", "django.db.backends.postgresql"
BUSY_SECONDS = 10
# SQLite's own 1,000 would copy the same index pages from its log after nearly every batch of records.
CHECKPOINT_PAGES = 8000
_OR_EMBEDDED = "If it is another application's, set INTERVERSE_DATABASE_URL, which comes first; empty means embedded."


def read_environment() -> environ.Env:
    env = environ.Env()
    env.ENVIRON = read_env_file() | dict(os.environ)
    return env


def database(env: environ.Env) -> dict[str, Any]:
    name = next(filter(env.__contains__, DATABASE_VARIABLES), "DATABASE_URL")
    url = env.str(name, "").strip()
    config: dict[str, Any] = {"ENGINE": SQLITE, "NAME": home_path("interverse.db")}
    if url:
        config = _parsed(env.db_url_config, name, url)
    if config.get("ENGINE") == SQLITE and os.path.isabs(config["NAME"]):
        options: dict[str, Any] = {"transaction_mode": "IMMEDIATE", "timeout": BUSY_SECONDS}
        options["init_command"] = f"PRAGMA wal_autocheckpoint={CHECKPOINT_PAGES}"
    elif config.get("ENGINE") == POSTGRESQL:
        if find_spec("psycopg") is None:
            raise Refusal(f"{name} names PostgreSQL, which needs Interverse's `postgres` extra. {_OR_EMBEDDED}")
        options = {"connect_timeout": BUSY_SECONDS}
    else:
        raise Refusal(f"{name} must be like postgres://USER:PASSWORD@HOST/NAME or sqlite:////PATH. {_OR_EMBEDDED}")
    return config | {"OPTIONS": options | config.get("OPTIONS", {}), "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}


def mail(env: environ.Env) -> dict[str, Any]:
    url = env.str("INTERVERSE_EMAIL_URL", "").strip()
    return _parsed(env.email_url_config, "INTERVERSE_EMAIL_URL", url) if url else {}


def public_url(env: environ.Env) -> str:
    url = env.str("INTERVERSE_URL", "").strip().rstrip("/").lower() or f"http://127.0.0.1:{DEFAULT_PORT}"
    parts = _parsed(urlsplit, "INTERVERSE_URL", url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path or parts.query or parts.username:
        raise Refusal("INTERVERSE_URL must be like https://reviews.example.com, with no path.")
    return url


def whole_number(env: environ.Env, name: str, default: int) -> int:
    text = env.str(name, "").strip() or str(default)
    if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise Refusal(f"{name} must be a whole number above 0, not {text!r}.")
    return int(text)


def stored_secret_key() -> str:
    """Made when it is first needed."""
    path = home_path("secret_key")
    with Lock(home_path("locks", "secret_key"), BUSY_SECONDS):
        if not os.path.exists(path) or not read_bytes(path).strip():
            write_atomic(path, secrets.token_urlsafe(50).encode() + b"\n", durable=True)
    return read_bytes(path).decode("utf-8", "replace").strip()


def _parsed(parse: Any, name: str, url: str) -> Any:
    """The library's own messages quote the URL, and with it any password."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse(url)
    except (ImproperlyConfigured, KeyError, ValueError):
        raise Refusal(f"{name} is not a URL that Interverse understands. docs/settings.md has examples.") from None
