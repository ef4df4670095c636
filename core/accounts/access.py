"""Who may open which page and call which endpoint."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from rest_framework.permissions import SAFE_METHODS, BasePermission

from core.models import Role, User

if TYPE_CHECKING:
    from rest_framework.request import Request
    from rest_framework.views import APIView

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


def signed_in(request: "HttpRequest | Request") -> User:
    """The request's user, in a view that is already guarded."""
    return cast(User, request.user)


def role_required(role: str) -> Callable[[View], View]:
    """Guard a page. Middleware has already sent strangers to the login page."""

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not signed_in(request).has_role(role):
                raise PermissionDenied(_needs(role))
            return view(request, *args, **kwargs)

        vars(guarded).update(role=role, login_required=True)
        return cast(View, guarded)

    return guard


def role_for(view: object, method: str) -> str:
    """An endpoint's `delete_role`, `write_role` or `role`; admin if it states none."""
    role = getattr(view, "role", Role.ADMIN)
    if method not in SAFE_METHODS:
        role = getattr(view, "write_role", role)
    if method == "DELETE":
        role = getattr(view, "delete_role", role)
    return role


class HasRole(BasePermission):
    def has_permission(self, request: "Request", view: "APIView") -> bool:
        role = role_for(view, request.method or "")
        self.message = _needs(role)
        return request.user.is_authenticated and request.user.has_role(role)


def _needs(role: str) -> str:
    return f"This needs the {role} role."
