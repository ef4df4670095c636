from django.urls import include, path

from core import refusals
from shipsight import api_docs, health

APPS = ("core", "kb", "tagging", "retrieval_api", "surveillance")

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("api/v1/schema/", api_docs.Schema.as_view(), name="schema"),
    path("api/v1/docs/", api_docs.browse, name="api-docs"),
    *(path("api/v1/", include(f"{app}.api_urls")) for app in APPS),
    *(path("", include(f"{app}.urls")) for app in APPS),
]

handler400 = refusals.bad_request
handler403 = refusals.forbidden
handler404 = refusals.not_found
handler500 = refusals.server_error
