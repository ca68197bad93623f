"""Settings come from the environment, else from `.env` in the home folder. Loading them writes nothing."""

import os
import secrets
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import SimpleLazyObject

from hooks.queue.database_choice import DATABASE_VARIABLES
from interverse_site import DEFAULT_PORT
from signals.base.env_file import read_env_file
from signals.base.files import Lock, read_bytes, write_atomic
from signals.base.home import home_path
from signals.base.refusal import Refusal

SQLITE, POSTGRESQL = "django.db.backends.sqlite3", "django.db.backends.postgresql"
BUSY_SECONDS = 10
# SQLite's own 1,000 would copy the same index pages from its log after nearly every batch of records.
CHECKPOINT_PAGES = 8000
_OR_EMBEDDED = "If it is another application's, set INTERVERSE_DATABASE_URL, which comes first; empty means embedded."

env = environ.Env()
env.ENVIRON = read_env_file() | dict(os.environ)


def _parsed(parse: Callable[[str], Any], name: str, url: str) -> Any:
    """The library's own messages quote the URL, and with it any password."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse(url)
    except (ImproperlyConfigured, KeyError, ValueError):
        raise Refusal(f"{name} is not a URL that Interverse understands. docs/settings.md has examples.") from None


def _database() -> dict[str, Any]:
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


def _stored_secret_key() -> str:
    """Made when it is first needed."""
    path = home_path("secret_key")
    with Lock(home_path("locks", "secret_key"), BUSY_SECONDS):
        if not os.path.exists(path) or not read_bytes(path).strip():
            write_atomic(path, secrets.token_urlsafe(50).encode() + b"\n", durable=True)
    return read_bytes(path).decode("utf-8", "replace").strip()


given_url = env.str("INTERVERSE_URL", "").strip().rstrip("/").lower()
INTERVERSE_URL = given_url or f"http://127.0.0.1:{DEFAULT_PORT}"
HAS_PUBLIC_URL = bool(given_url)
site = _parsed(urlsplit, "INTERVERSE_URL", INTERVERSE_URL)
if site.scheme not in ("http", "https") or not site.hostname or site.path or site.query or site.username:
    raise Refusal("INTERVERSE_URL must be like https://reviews.example.com, with no path.")

rate = env.str("INTERVERSE_REQUESTS_A_SECOND", "").strip() or "50"
if not (rate.isdecimal() and len(rate) < 10 and int(rate) > 0):
    raise Refusal(f"INTERVERSE_REQUESTS_A_SECOND must be a whole number above 0, not {rate!r}.")
INTERVERSE_REQUESTS_A_SECOND = int(rate)
INTERVERSE_NOTIFY_EMAILS = env.str("INTERVERSE_NOTIFY_EMAILS", "").replace(",", " ").split()
INTERVERSE_NOTIFY_URLS = env.str("INTERVERSE_NOTIFY_URLS", "").split()
INTERVERSE_DEMO = env.str("INTERVERSE_DEMO", "") == "1"

DEBUG = False
SECRET_KEY = env.str("INTERVERSE_SECRET_KEY", "") or SimpleLazyObject(_stored_secret_key)
DATABASES = {"default": _database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"

INSTALLED_APPS = [
    "interverse_site",
    "interverse_site.console",
    "hooks",
    "canaries",
    "evidence",
    "interverse_site.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "interverse_site.content_security.ContentSecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "interverse_site.urls"
WSGI_APPLICATION = "interverse_site.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

# Served straight from the packages, so there is no collectstatic step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "/"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = 0.25  # hours
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "lockout.html"
AXES_ENABLE_RETRY_AFTER_HEADER = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_VERBOSE = False

# Browsers share cookies between the ports of a host, and developers run other Django sites on 127.0.0.1.
SESSION_COOKIE_NAME = "interverse_demo_session" if INTERVERSE_DEMO else "interverse_session"
CSRF_COOKIE_NAME = "interverse_demo_csrf" if INTERVERSE_DEMO else "interverse_csrf"
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", site.hostname]
CSRF_TRUSTED_ORIGINS = [INTERVERSE_URL] if given_url else []
if INTERVERSE_URL.startswith("https://"):
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^health/?$"]
    SECURE_HSTS_SECONDS = 365 * 86400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

if mail_url := env.str("INTERVERSE_EMAIL_URL", "").strip():
    vars().update(_parsed(env.email_url_config, "INTERVERSE_EMAIL_URL", mail_url))
EMAIL_TIMEOUT = 30
DEFAULT_FROM_EMAIL = env.str("INTERVERSE_EMAIL_FROM", "") or "interverse@localhost"

# With DEBUG off, Django would only mail its errors.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "root": {"handlers": ["stderr"]},
}
