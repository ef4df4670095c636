"""The admin's list of users, with their invitations and tokens."""

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from core.accounts import invitations, users
from core.accounts.access import role_required, signed_in
from core.errors import InputError
from core.models import Invitation, Role, Token, User
from core.pages.account import show_secret
from core.web.stale_views import refuse_if_changed, version_of


class InvitationForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    people = forms.IntegerField(label="How many people", min_value=1, max_value=10_000, initial=1)


class ChangeForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, required=False)
    is_active = forms.NullBooleanField()


@role_required(Role.ADMIN)
@never_cache
def list_users(request: HttpRequest, form: InvitationForm | None = None) -> HttpResponse:
    people = User.objects.order_by("-is_active", "username")
    context = {
        "form": form or InvitationForm(),
        "link_days": invitations.LINK_DAYS,
        "people": [(person, version_of(_versioned_fields(person))) for person in people],
        "roles": Role.values,
        "invitations": invitations.open_invitations().select_related("user").order_by("id"),
        "tokens": Token.objects.select_related("user").order_by("id"),
    }
    return render(request, "core/users.html", context)


@role_required(Role.ADMIN)
@require_POST
def invite(request: HttpRequest) -> HttpResponse:
    form = InvitationForm(request.POST)
    if not form.is_valid():
        return list_users(request, form=form)
    link = request.build_absolute_uri(invitations.invite(**form.cleaned_data))
    show_secret(request, "Invitation link", link)
    return redirect("users")


@role_required(Role.ADMIN)
@require_POST
def withdraw_invitation(request: HttpRequest, invitation_id: int) -> HttpResponse:
    get_object_or_404(Invitation, id=invitation_id).delete()
    return redirect("users")


@role_required(Role.ADMIN)
@require_POST
def password_link(request: HttpRequest, user_id: int) -> HttpResponse:
    user = get_object_or_404(User, id=user_id, is_active=True)
    link = request.build_absolute_uri(invitations.password_link(user))
    show_secret(request, f"Password link for {user}", link)
    return redirect("users")


@role_required(Role.ADMIN)
@require_POST
def change_user(request: HttpRequest, user_id: int) -> HttpResponse:
    user = get_object_or_404(User, id=user_id)
    form = ChangeForm(request.POST)
    if not form.is_valid():
        raise InputError("There is no such role.")
    with transaction.atomic():
        users.lock(user)
        refuse_if_changed(
            request.POST, _versioned_fields(user), f"Somebody has just changed {user}."
        )
        users.change_user(user, **form.cleaned_data)
    messages.success(
        request, f"{user} is {f'an {user.role}' if user.is_active else 'deactivated'}."
    )
    return redirect("home" if user == signed_in(request) else "users")


def _versioned_fields(user: User) -> dict[str, object]:
    return {"role": user.role, "is_active": user.is_active}
