"""API tokens. Only a hash is stored, so a copy of the database opens nothing."""

import hashlib
import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from core.models import Token, User

# Noting every use would turn each read into a write.
LAST_USE_PRECISION = timedelta(hours=1)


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
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        try:
            token = Token.objects.select_related("user").get(digest=digest(secret.strip()))
        except Token.DoesNotExist:
            raise AuthenticationFailed("The token is unknown or was revoked.") from None
        if not token.user.is_active:
            raise AuthenticationFailed("The token's account is deactivated.")
        now = timezone.now()
        if not token.last_used_at or now - token.last_used_at > LAST_USE_PRECISION:
            Token.objects.filter(id=token.id).update(last_used_at=now)
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
