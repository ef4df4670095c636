"""Make and change accounts, and the one-time links that let people in."""

import secrets
from datetime import timedelta

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from core.accounts.throttling import forget_failed_logins
from core.accounts.tokens import digest
from core.errors import InputError
from core.models import Invitation, Role, User

LINK_DAYS = 14


def add_user(username: str, role: str) -> User:
    """An account that nobody can sign in to until its password link is used."""
    user = User(username=username, role=role)
    user.set_unusable_password()
    try:
        user.full_clean(exclude=["last_login"], validate_unique=False)
    except ValidationError as error:
        raise InputError(f"Cannot add '{username}'. {' '.join(error.messages)}") from None
    _save(user)
    return user


def find_user(username: str) -> User:
    try:
        user = User.objects.get_by_natural_key(username)
    except User.DoesNotExist:
        raise InputError(f"No account is called '{username}'. Make it with add_user.") from None
    if not user.is_active:
        raise InputError(f"The account '{username}' is deactivated.")
    return user


def lock(user: User) -> list[User]:
    """Wait for other changes to accounts, read the user anew, and return the admins."""
    admins = list(_admins().select_for_update().order_by("id"))
    user.refresh_from_db()
    return admins


@transaction.atomic
def change_user(user: User, role: str | None = None, is_active: bool | None = None) -> None:
    admins = lock(user)
    was_active = user.is_active
    user.role = role or user.role
    user.is_active = user.is_active if is_active is None else is_active
    if admins == [user] and not user.is_admin:
        raise InputError(f"{user} is the only admin. Make another one first.")
    user.save(update_fields=["role", "is_active"])
    if user.is_active != was_active:
        _shut_out(user)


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
    _save(user)
    forget_failed_logins(user.username)
    if user.is_admin:  # Old logs hold these links, so they must never come back to life.
        Invitation.objects.filter(is_first_admin=True).delete()


def _save(user: User) -> None:
    try:
        with transaction.atomic():
            user.save(update_fields=["password"] if user.pk else None)
    except IntegrityError:
        raise InputError(f"The name '{user}' has just been taken.") from None


def _shut_out(user: User) -> None:
    """Delete every way in but the password, so that activation brings no stolen one back."""
    Invitation.objects.filter(user=user).delete()
    user.tokens.all().delete()
    live = Session.objects.filter(expire_date__gt=timezone.now())
    theirs = [s.pk for s in live.iterator() if s.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def _admins() -> QuerySet[User]:
    return User.objects.filter(role=Role.ADMIN, is_active=True)


def _an_admin_can_sign_in() -> bool:
    return any(admin.has_usable_password() for admin in _admins())
