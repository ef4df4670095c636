"""API tokens. Only a hash is stored, so a copy of the database opens nothing."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from core.models import Token, User

# Noting every use would turn each read into a write.
LAST_USE_PRECISION = timedelta(hours=1)
# Building this through the ORM would take a fifth of a vote's time.
OWNER = """
    SELECT owner.*, token.id AS token_id, token.last_used_at > %s AS was_used_recently
    FROM core_token token JOIN core_user owner ON owner.id = token.user_id
    WHERE token.digest = %s
"""


def digest(secret: str) -> str:
    """A fast hash will do: these secrets are random and too long to guess."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(user: User, label: str = "") -> str:
    secret = "ship_" + secrets.token_hex(24)
    Token.objects.create(user=user, label=label, digest=digest(secret), ending=secret[-4:])
    return secret


def revocable_by(user: User) -> QuerySet[Token]:
    return Token.objects.all() if user.is_admin else user.tokens.all()


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        now = timezone.now()
        recently = connection.ops.adapt_datetimefield_value(now - LAST_USE_PRECISION)
        user: Any = next(iter(User.objects.raw(OWNER, [recently, digest(secret.strip())])), None)
        if user is None:
            raise AuthenticationFailed("The token is unknown or was revoked.")
        if not user.is_active:
            raise AuthenticationFailed("The token's account is deactivated.")
        if not user.was_used_recently:
            Token.objects.filter(id=user.token_id).update(last_used_at=now)
        return user, None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
