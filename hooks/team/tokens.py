"""Creates, checks and revokes tokens."""

from __future__ import annotations

import hashlib
import os
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from evidence.ingest.projects import key_of_project_named
from evidence.models import Project
from evidence.wire.redaction import clean_text
from hooks.models import Token
from signals.base.checkout import find_checkout, normalise_origin
from signals.base.refusal import Refusal
from signals.base.text import printable

PREFIX = "ivt_"
SEEN_PRECISION = timedelta(minutes=1)


def create_token(name: str, projects: Iterable[str] = (), actor: str = "") -> tuple[Token, str]:
    """Returns the secret too, which cannot be had again."""
    if not name or name != printable(name, 100):
        raise Refusal("A token's name is one line of 1 to 100 characters, such as a person's or a laptop's.")
    secret = PREFIX + secrets.token_urlsafe(32)
    keys = sorted(set(map(project_key, projects)))
    try:
        with transaction.atomic():
            return Token.objects.create(name=name, digest=_hash(secret), projects=keys, created_by=actor), secret
    except IntegrityError:
        raise Refusal(f"There is already a token named {name}. Revoke it first, or choose another name.") from None


def revoke_token(name: str) -> None:
    if not Token.objects.filter(name=name).exists():
        raise Refusal(f"There is no token named {clean_text(name, 100)}. `token list` shows those there are.")
    Token.objects.filter(name=name, revoked_at=None).update(revoked_at=timezone.now())


def find_token(secret: str) -> Token | None:
    """Revoked ones too, so that the answer can say so."""
    return Token.objects.filter(digest=_hash(secret)).first()


def note_seen(token: Token) -> None:
    now = timezone.now()
    if token.last_seen_at is None or now - token.last_seen_at > SEEN_PRECISION:
        Token.objects.filter(pk=token.pk).update(last_seen_at=now)


def project_key(given: str) -> str:
    """From a checkout, an origin URL or a known project's name. The project need not have reported yet."""
    if os.path.isdir(given):
        return find_checkout(given).project_key
    if "/" not in given and ":" not in given:
        return key_of_project_named(given, Project.objects.values("key", "name"))
    return normalise_origin(given if ":" in given or given.startswith("/") else f"https://{given}", "/")


def _hash(secret: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()
