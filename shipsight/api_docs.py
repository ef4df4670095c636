"""The OpenAPI schema and its browsable page, served from this installation alone."""

from csp.decorators import csp_update
from drf_spectacular.renderers import OpenApiJsonRenderer
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from core.access import HasRole, role_required
from core.models import Role


class Schema(SpectacularAPIView):
    permission_classes = [HasRole]
    renderer_classes = [OpenApiJsonRenderer]
    role = Role.ANNOTATOR


# Swagger UI styles its elements inline.
browse = role_required(Role.ANNOTATOR)(
    csp_update({"style-src": ["'self'", "'unsafe-inline'"]})(
        SpectacularSwaggerSplitView.as_view(url_name="schema")
    )
)
