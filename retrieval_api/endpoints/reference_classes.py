"""`reference-classes/` in the REST API."""

from typing import Any

from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core import limits
from core.models import Role
from core.web.api import validated
from retrieval_api.search.query import Query


class TextSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=limits.TEXT_CHARACTERS)


class ReferenceClassSerializer(serializers.Serializer[Any]):
    keyword = serializers.CharField()
    slug = serializers.CharField(allow_null=True, help_text="Where the keyword is a type.")
    images = serializers.IntegerField(help_text="How many of the text's best results are in it.")
    url = serializers.CharField(help_text="The narrower search.")


class ReferenceClassesSerializer(serializers.Serializer[Any]):
    results = ReferenceClassSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class ReferenceClasses(APIView):
    role = Role.ANALYST

    @extend_schema(parameters=[TextSerializer], responses=ReferenceClassesSerializer)
    def get(self, request: Request) -> Response:
        """The types and words into which a text's results fall, to narrow an ambiguous query."""
        from retrieval_api.search.answering import search
        from retrieval_api.search.chips import chips_for

        sent = validated(TextSerializer, request.query_params)
        url = request.build_absolute_uri(reverse("api-search"))
        results = [
            {
                "keyword": chip.keyword,
                "slug": chip.slug,
                "images": chip.images,
                "url": f"{url}?{Query(chip.text, narrow=chip.narrow).as_url_query()}",
            }
            for chip in chips_for(search(Query(**sent)))
        ]
        return Response({"results": results, "next": None})
