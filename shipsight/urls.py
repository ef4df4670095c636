from django.conf import settings
from django.urls import include, path

from core.web import refusals
from shipsight import api_docs, health, metrics

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("metrics", metrics.Metrics.as_view(), name="metrics"),
    path("api/v1/schema/", api_docs.Schema.as_view(), name="schema"),
    path("api/v1/docs/", api_docs.browse, name="api-docs"),
    path("api/v1/docs/schema/", api_docs.PageSchema.as_view(), name="api-docs-schema"),
    *(path("api/v1/", include(f"{app}.api_urls")) for app in settings.OWN_APPS),
    *(path("", include(f"{app}.urls")) for app in settings.OWN_APPS),
]

handler400 = refusals.bad_request
handler403 = refusals.forbidden
handler404 = refusals.not_found
handler500 = refusals.server_error
