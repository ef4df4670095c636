"""`ontology/` in the REST API."""

from dataclasses import asdict
from typing import Any

from django.http import HttpResponse
from django.utils.http import quote_etag
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.accounts.access import signed_in
from core.errors import Conflict
from core.models import Role
from core.web.stale_views import version_of
from kb.types.tagset import load_tree
from recognition.forms import read_document
from recognition.revisions import current_ontology, revising


def _etag(document: dict[str, Any]) -> str:
    return quote_etag(version_of({"ontology": document}))


class OntologyAsJson(APIView):
    role, write_role = Role.ANALYST, Role.ADMIN

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """The ontology's kinds, classes and rules, and the properties of the types."""
        document = asdict(current_ontology())
        return Response(document, headers={"ETag": _etag(document)})

    @extend_schema(request=OpenApiTypes.OBJECT, responses=OpenApiTypes.OBJECT)
    def put(self, request: Request) -> Response:
        """Replace the ontology with a document of the same shape.

        With the `ETag` of a GET in `If-Match`, the answer is 409 if it has changed since.
        """
        sent, seen = read_document(request.data), request.headers.get("If-Match", "*")
        with revising(signed_in(request), "Replaced through the API") as document:
            if seen != "*" and _etag(document) not in seen:
                raise Conflict("The ontology has changed since you read it. Nothing was saved.")
            document.update(sent)
        return self.get(request)


class OntologyAsOwl(APIView):
    role = Role.ANALYST

    @extend_schema(responses={(200, "application/rdf+xml"): str})
    def get(self, request: Request) -> HttpResponse:
        """The ontology and the tagset as OWL 2, with Fuzzy OWL 2 annotations."""
        from recognition.owl import as_owl

        return HttpResponse(
            as_owl(current_ontology(), load_tree()),
            content_type="application/rdf+xml; charset=utf-8",
            headers={"Content-Disposition": 'attachment; filename="shipsight.owl"'},
        )
