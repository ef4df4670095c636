"""Start a fetch from Wikimedia through the REST API."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core import contact
from core.accounts.access import signed_in
from core.endpoints.jobs import JobSerializer
from core.models import Role
from core.web.api import validated
from kb.wikimedia.fetching import start_fetch


class FetchSerializer(serializers.Serializer[Any]):
    contact = serializers.CharField(
        max_length=contact.CHARACTERS,
        required=False,
        help_text=f"{contact.WHY} It is remembered for later fetches.",
    )


class FetchArticles(APIView):
    role = Role.ADMIN

    @extend_schema(request=FetchSerializer, responses={202: JobSerializer})
    def post(self, request: Request) -> Response:
        """Fetch every type's article in the background."""
        sent = validated(FetchSerializer, request.data)
        job = start_fetch("fetch_articles", signed_in(request), sent.get("contact"))
        return Response(JobSerializer(job).data, 202)
