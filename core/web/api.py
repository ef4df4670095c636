"""What all endpoints share: validation, paging, routes and the schema of authentication."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.exceptions import NotFound
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.serializers import Serializer


def validated(serializer: type[Serializer[Any]], data: Any) -> dict[str, Any]:
    """The validated data; a 400 if there is a fault."""
    checked = serializer(data=data)
    checked.is_valid(raise_exception=True)
    return dict(checked.validated_data)


class Pagination(CursorPagination):
    """By key, not by offset, so the last page of a million rows is as quick as the first."""

    ordering = "id"
    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 1000

    def get_ordering(self, request: Request, queryset: Any, view: Any) -> tuple[str, ...]:
        return (getattr(view, "ordering", self.ordering),)

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> Any:
        try:
            return super().paginate_queryset(queryset, request, view)
        except ValueError:  # DRF hands the cursor's position to the query unchecked.
            raise NotFound(self.invalid_cursor_message) from None

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {"results": schema, "next": {"type": "string", "nullable": True}},
        }


class Router(SimpleRouter):
    """Names its routes `api-NAME-list` and so on, apart from the pages' names."""

    def __init__(self, **viewsets: Any) -> None:
        super().__init__()
        for prefix, viewset in viewsets.items():
            self.register(prefix, viewset, basename=f"api-{prefix}")


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "core.accounts.tokens.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
