"""Creates, checks and revokes tokens."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from evidence.ingest.projects import key_of_project_named
from evidence.models import Project
from evidence.wire.redaction import clean_text
from hooks.models import Token
from signals.base.checkout import find_checkout
from signals.base.origins import origin_key
from signals.base.refusal import Refusal
from signals.base.text import printable

PREFIX = "ivt_"
SEEN_PRECISION = timedelta(minutes=1)
REPEATED_WITHIN = timedelta(minutes=2)
# With a scheme, as scp writes it, or as a project's key. Each names a host and a repository on it.
_ORIGIN = re.compile(r"(?:\w[\w+]*://[^\s/]+/|[\w.-]+@[\w.-]+:|[\w-]+(?:\.[\w-]+)+[:/])/?[\w~%][^\s]*")


def create_token(name: str, projects: Iterable[str] = (), *, request: str = "", **fields: Any) -> tuple[Token, str]:
    """Returns the secret too, which is stored nowhere.

    `request` is a form as it was sent, with its random CSRF token. A double click sends it twice and shows only the
    second answer, so the secret is derived from it, and a repeat gets the same token.
    """
    if not name or name != printable(name, 100):
        raise Refusal("A token's name is one line of 1 to 100 characters, such as a person's or a laptop's.")
    derived = request and salted_hmac(__name__, request, algorithm="sha256").hexdigest()
    secret = PREFIX + (derived or secrets.token_urlsafe(32))
    token = Token(name=name, digest=_hash(secret), projects=sorted(set(map(project_key, projects))), **fields)
    try:
        with transaction.atomic():
            token.save()
    except IntegrityError:
        first = find_token(secret)
        if first and not first.revoked_at and timezone.now() - first.created_at < REPEATED_WITHIN:
            return first, secret
        raise Refusal(f"There is already a token named {name}. Revoke it first, or choose another name.") from None
    return token, secret


def owner_named(username: str) -> User:
    owner = User.objects.filter(username=username).first()
    if owner is None:
        raise Refusal(f"Nobody signs in as {clean_text(username, 150)}. The admin's Users page shows who does.")
    if not owner.is_active:
        raise Refusal(f"{username} has been deactivated, so a token of theirs would not work.")
    return owner


def revoke_token(name: str) -> None:
    if not Token.objects.filter(name=name).exists():
        raise Refusal(f"There is no token named {clean_text(name, 100)}. `token list` shows those there are.")
    Token.objects.filter(name=name, revoked_at=None).update(revoked_at=timezone.now())


def find_token(secret: str) -> Token | None:
    """Revoked ones too, so that the answer can say so."""
    return Token.objects.select_related("owner").filter(digest=_hash(secret)).first()


def note_seen(token: Token) -> None:
    now = timezone.now()
    if token.last_seen_at is None or now - token.last_seen_at > SEEN_PRECISION:
        Token.objects.filter(pk=token.pk).update(last_seen_at=now)


def project_key(given: str) -> str:
    """From a checkout, an origin URL or a known project's name. The project need not have reported yet."""
    if known := Project.objects.filter(Q(key=given) | Q(label__iexact=given, label__contains="/")).first():
        return known.key
    if os.path.isdir(given):
        checkout = find_checkout(given)
        if not checkout.git_folder and not Project.objects.known_as(checkout.root):
            raise Refusal(f"{given} is in no git repository, and is no project that Interverse knows.")
        return checkout.project_key
    if _ORIGIN.fullmatch(given):
        return origin_key(given if ":" in given else f"https://{given}", "/")
    return key_of_project_named(given, Project.objects.values("key", "name"))


def _hash(secret: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()
