"""Settings come from the environment, else from `.env` in the home folder. Loading them writes nothing."""

from urllib.parse import urlsplit

from django.utils.functional import SimpleLazyObject

from interverse_site.environment import database, mail, public_url, read_environment, stored_secret_key, whole_number

env = read_environment()

INTERVERSE_URL = public_url(env)
INTERVERSE_NOTIFY_EMAILS = env.str("INTERVERSE_NOTIFY_EMAILS", "").replace(",", " ").split()
INTERVERSE_NOTIFY_URLS = env.str("INTERVERSE_NOTIFY_URLS", "").split()
INTERVERSE_REQUESTS_A_SECOND = whole_number(env, "INTERVERSE_REQUESTS_A_SECOND", 50)
INTERVERSE_DEMO = env.str("INTERVERSE_DEMO", "") == "1"

DEBUG = False
SECRET_KEY = env.str("INTERVERSE_SECRET_KEY", "") or SimpleLazyObject(stored_secret_key)
DATABASES = {"default": database(env)}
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
    "signals",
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
    "interverse_site.content_security.content_security_policy",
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
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", urlsplit(INTERVERSE_URL).hostname]
CSRF_TRUSTED_ORIGINS = [INTERVERSE_URL] if env.str("INTERVERSE_URL", "") else []
if INTERVERSE_URL.startswith("https://"):
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^health/?$"]
    SECURE_HSTS_SECONDS = 365 * 86400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

vars().update(mail(env))
EMAIL_TIMEOUT = 30
DEFAULT_FROM_EMAIL = env.str("INTERVERSE_EMAIL_FROM", "") or "interverse@localhost"

# With DEBUG off, Django would only mail its errors.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "root": {"handlers": ["stderr"]},
}
