"""Sign in, change a password, and join through a link."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import forms, login, views
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache

from core.accounts import invitations, throttling
from core.accounts.tokens import digest
from core.models import User
from core.web.refusals import refuse

TEMPLATE = "core/form_page.html"


class LoginForm(forms.AuthenticationForm):
    error_messages = {
        **forms.AuthenticationForm.error_messages,
        "invalid_login": "The name or the password is wrong.",
    }

    def clean(self) -> dict[str, Any]:
        username = self.cleaned_data.get("username", "")
        address = throttling.client_address(self.request) if self.request else ""
        if not throttling.may_try_login(username, address):
            raise ValidationError("Too many failed attempts. Try again in 15 minutes.", "throttled")
        cleaned = super().clean()
        if self.get_user():
            throttling.forget_failed_logins(username)
        return cleaned


class Login(views.LoginView):
    form_class = LoginForm
    template_name = TEMPLATE
    extra_context = {"title": "Sign in", "action": "Sign in"}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        if not User.objects.exists():
            context["introduction"] = (
                "There are no accounts yet. Open the link that Shipsight printed when it started."
            )
        return context

    def form_valid(self, form: forms.AuthenticationForm) -> HttpResponse:
        self.request.session.clear_expired()  # Django never does by itself.
        return super().form_valid(form)

    def form_invalid(self, form: forms.AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error("__all__", "throttled"):
            response.status_code = 429
        return response


class ChangePassword(views.PasswordChangeView):
    template_name = TEMPLATE
    success_url = reverse_lazy("account")
    extra_context = {"title": "Change password", "action": "Change password"}

    def form_valid(self, form: forms.PasswordChangeForm) -> HttpResponse:
        messages.success(self.request, "Your password is changed.")
        return super().form_valid(form)


class JoinForm(forms.BaseUserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username"]


@login_not_required
@never_cache
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = invitations.open_invitations().filter(digest=digest(secret)).first()
    if invitation is None:
        return refuse(
            request, 404, "This link is used up or has expired. Ask an admin for another."
        )
    form: JoinForm | forms.SetPasswordForm[User]
    if invitation.user:
        form = forms.SetPasswordForm(invitation.user, request.POST or None)
        text = {"title": f"Welcome, {invitation.user}", "action": "Set password"}
    else:
        form = JoinForm(request.POST or None)
        text = {"title": f"Create your {invitation.role} account", "action": "Create account"}
    if not form.is_valid():
        return render(request, TEMPLATE, {"form": form, **text})
    user = form.save(commit=False)
    invitations.accept(invitation, user)
    login(request, user)
    return redirect("home")
