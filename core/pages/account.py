"""One's own account and API tokens."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from core.access import role_required, signed_in
from core.endpoints import TokenSerializer
from core.models import Role
from core.tokens import create_token, revocable_by


@role_required(Role.ANNOTATOR)
@never_cache
def account(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    wanted = TokenSerializer(data=request.POST)
    is_wanted = request.method == "POST" and wanted.is_valid()
    secret = create_token(user, **wanted.validated_data) if is_wanted else None
    tokens = user.tokens.order_by("id")
    return render(request, "core/account.html", {"secret": secret, "tokens": tokens})


@role_required(Role.ANNOTATOR)
@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(revocable_by(signed_in(request)), id=token_id)
    token.delete()
    messages.success(request, f"Token {token} is revoked.")
    return redirect("account" if token.user == request.user else "users")
