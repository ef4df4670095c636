"""Make, find and change accounts."""

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.errors import InputError
from core.models import Invitation, Role, User


def add_user(username: str, role: str) -> User:
    """An account that nobody can sign in to until its password link is used."""
    user = User(username=username, role=role)
    user.set_unusable_password()
    try:
        user.full_clean(exclude=["last_login"], validate_unique=False)
    except ValidationError as error:
        raise InputError(f"Cannot add '{username}'. {' '.join(error.messages)}") from None
    save_user(user)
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
    admins = list(active_admins().select_for_update().order_by("id"))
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
        _revoke_access(user)


def save_user(user: User) -> None:
    try:
        with transaction.atomic():
            user.save(update_fields=["password"] if user.pk else None)
    except IntegrityError:
        raise InputError(f"The name '{user}' has just been taken.") from None


def _revoke_access(user: User) -> None:
    """Delete every way in but the password, so that activation brings no stolen one back."""
    Invitation.objects.filter(user=user).delete()
    user.tokens.all().delete()
    live = Session.objects.filter(expire_date__gt=timezone.now())
    theirs = [s.pk for s in live.iterator() if s.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def active_admins() -> QuerySet[User]:
    return User.objects.filter(role=Role.ADMIN, is_active=True)
