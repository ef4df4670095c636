"""The admin's list of people, with their invitations and tokens."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from core import accounts
from core.access import role_required, signed_in
from core.errors import InputError
from core.models import Invitation, Role, Token, User


class InvitationForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    people = forms.IntegerField(label="How many people", min_value=1, max_value=10_000, initial=1)


class ChangeForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, required=False)
    is_active = forms.NullBooleanField()


@role_required(Role.ADMIN)
@never_cache
def users(request: HttpRequest, **shown: Any) -> HttpResponse:
    context = {
        "form": InvitationForm(),
        "link_days": accounts.LINK_DAYS,
        "people": User.objects.order_by("-is_active", "username"),
        "roles": Role.values,
        "invitations": accounts.open_invitations().select_related("user").order_by("id"),
        "tokens": Token.objects.select_related("user").order_by("id"),
    }
    return render(request, "core/users.html", context | shown)


@role_required(Role.ADMIN)
@require_POST
def invite(request: HttpRequest) -> HttpResponse:
    form = InvitationForm(request.POST)
    if not form.is_valid():
        return users(request, form=form)
    link = request.build_absolute_uri(accounts.invite(**form.cleaned_data))
    return users(request, secret=link, secret_title="Invitation link")


@role_required(Role.ADMIN)
@require_POST
def withdraw_invitation(request: HttpRequest, invitation_id: int) -> HttpResponse:
    get_object_or_404(Invitation, id=invitation_id).delete()
    return redirect("users")


@role_required(Role.ADMIN)
@require_POST
def password_link(request: HttpRequest, user_id: int) -> HttpResponse:
    user = get_object_or_404(User, id=user_id, is_active=True)
    link = request.build_absolute_uri(accounts.password_link(user))
    return users(request, secret=link, secret_title=f"Password link for {user}")


@role_required(Role.ADMIN)
@require_POST
def change_user(request: HttpRequest, user_id: int) -> HttpResponse:
    user = get_object_or_404(User, id=user_id)
    form = ChangeForm(request.POST)
    if not form.is_valid():
        raise InputError("There is no such role.")
    accounts.change_user(user, **form.cleaned_data)
    messages.success(
        request, f"{user} is {f'an {user.role}' if user.is_active else 'deactivated'}."
    )
    return redirect("home" if user == signed_in(request) else "users")
