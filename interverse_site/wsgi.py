"""The site for any WSGI server. `serve` runs it with waitress."""

import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from interverse_site import SETTINGS_MODULE

if not settings.configured:
    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS_MODULE
application = get_wsgi_application()
