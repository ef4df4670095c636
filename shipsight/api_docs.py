"""The OpenAPI schema and its browsable page, served from this installation alone."""

from typing import Any

from csp.decorators import csp_update
from drf_spectacular.renderers import OpenApiJsonRenderer
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.request import Request
from rest_framework.response import Response

from core.accounts.access import HasRole, role_required
from core.models import Role
from shipsight.api_forms import blank_request_bodies


class Schema(SpectacularAPIView):
    permission_classes = [HasRole]
    renderer_classes = [OpenApiJsonRenderer]
    role = Role.ANNOTATOR


class PageSchema(Schema):
    """The page's own copy, since a blank is no valid example in the schema that programs read."""

    @extend_schema(exclude=True)
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        response = super().get(request, *args, **kwargs)
        blank_request_bodies(response.data)
        return response


# Swagger UI styles its elements inline.
browse = role_required(Role.ANNOTATOR)(
    csp_update({"style-src": ["'self'", "'unsafe-inline'"]})(
        SpectacularSwaggerSplitView.as_view(url_name="api-docs-schema")
    )
)
