"""Uses the admin as a person with a browser does."""

from html.parser import HTMLParser

from django.contrib.auth.models import Permission, User
from django.test import Client


def signed_in(name, *permissions):
    """With no permissions named, a superuser."""
    user = User.objects.create_user(name, is_staff=True, is_superuser=not permissions)
    user.user_permissions.set([Permission.objects.get(codename=codename) for codename in permissions])
    client = Client()
    client.force_login(user)
    return client


def act(client, url, action, *rows, **fields):
    """Choose an action in a list, and follow any redirect."""
    return client.post(url, {"action": action, "_selected_action": [row.pk for row in rows]} | fields, follow=True)


def confirm(client, page, to="", **fields):
    """Send a confirmation page's form, with its hidden fields."""
    return client.post(to or page.wsgi_request.get_full_path(), _HiddenFields(page.text).values | fields, follow=True)


def said(page):
    return " ".join(str(message) for message in page.context["messages"])


class _HiddenFields(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.values = {}
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        field = dict(attrs)
        if tag == "input" and field.get("type") == "hidden":
            self.values.setdefault(field["name"], []).append(field["value"])
