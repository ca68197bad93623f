"""Creates, checks and revokes tokens."""

from __future__ import annotations

import hashlib
import os
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.contrib.auth.models import User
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


def create_token(
    name: str, projects: Iterable[str] = (), actor: str = "", *, owner: User | None = None, record_only: bool = False
) -> tuple[Token, str]:
    """Returns the secret too, which cannot be had again."""
    if not name or name != printable(name, 100):
        raise Refusal("A token's name is one line of 1 to 100 characters, such as a person's or a laptop's.")
    secret = PREFIX + secrets.token_urlsafe(32)
    keys = sorted(set(map(project_key, projects)))
    token = Token(
        name=name, digest=_hash(secret), projects=keys, created_by=actor, owner=owner, record_only=record_only
    )
    try:
        with transaction.atomic():
            token.save()
    except IntegrityError:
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
    if os.path.isdir(given):
        return find_checkout(given).project_key
    if "/" not in given and ":" not in given:
        return key_of_project_named(given, Project.objects.values("key", "name"))
    if labelled := Project.objects.filter(label__iexact=given).first():
        return labelled.key
    return normalise_origin(given if ":" in given or given.startswith("/") else f"https://{given}", "/")


def _hash(secret: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()
