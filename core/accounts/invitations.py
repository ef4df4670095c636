"""One-time links that make an account or set its password."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from core.accounts.throttling import forget_failed_logins
from core.accounts.tokens import digest
from core.accounts.users import active_admins, save_user
from core.errors import InputError
from core.models import Invitation, Role, User

LINK_DAYS = 14


def invite(role: str, people: int = 1, **fields: object) -> str:
    """The path of a link that makes up to `people` accounts."""
    secret = secrets.token_hex(20)
    expires_at = timezone.now() + timedelta(days=LINK_DAYS)
    Invitation.objects.create(
        digest=digest(secret), role=role, uses_left=people, expires_at=expires_at, **fields
    )
    return f"/join/{secret}/"


def password_link(user: User) -> str:
    Invitation.objects.filter(user=user).delete()
    return invite(user.role, user=user)


def first_admin_link() -> str | None:
    """A link that makes an admin, for as long as no admin can sign in."""
    return None if _an_admin_can_sign_in() else invite(Role.ADMIN, is_first_admin=True)


def open_invitations() -> QuerySet[Invitation]:
    invitations = Invitation.objects.filter(uses_left__gt=0, expires_at__gt=timezone.now())
    return invitations.filter(is_first_admin=False) if _an_admin_can_sign_in() else invitations


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Save the user, whose password is set, if the link has not been used up meanwhile."""
    if not open_invitations().filter(id=invitation.id).update(uses_left=F("uses_left") - 1):
        raise InputError("This link has just been used up. Ask an admin for a new one.")
    if user.pk is None:
        user.role = invitation.role
    save_user(user)
    forget_failed_logins(user.username)
    if user.is_admin:  # Old logs hold these links, so they must never come back to life.
        Invitation.objects.filter(is_first_admin=True).delete()


def _an_admin_can_sign_in() -> bool:
    return any(admin.has_usable_password() for admin in active_admins())
