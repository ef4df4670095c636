"""One's own account and API tokens."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from core.accounts.access import role_required, signed_in
from core.accounts.tokens import create_token, revocable_by
from core.endpoints.tokens import TokenSerializer
from core.errors import InputError
from core.models import Role
from core.web.problems import sentences


@role_required(Role.ANNOTATOR)
@never_cache
def account(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    if request.method != "POST":
        return render(request, "core/account.html", {"tokens": user.tokens.order_by("id")})
    serializer = TokenSerializer(data=request.POST)
    if not serializer.is_valid():
        raise InputError(" ".join(sentences(serializer.errors)))
    show_secret(request, "Your new token", create_token(user, **serializer.validated_data))
    return redirect("account")


def show_secret(request: HttpRequest, title: str, secret: str) -> None:
    """Show it once, on the page after the redirect, where a reload makes no other."""
    messages.info(request, secret, extra_tags=title)


@role_required(Role.ANNOTATOR)
@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(revocable_by(signed_in(request)), id=token_id)
    token.delete()
    messages.success(request, f"Token {token} is revoked.")
    return redirect("account" if token.user == request.user else "users")
