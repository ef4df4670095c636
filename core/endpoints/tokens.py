"""API tokens in the REST API."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from core.accounts.access import signed_in
from core.accounts.tokens import create_token, revocable_by
from core.models import Role, Token
from core.web.api import validated


class TokenSerializer(serializers.ModelSerializer[Token]):
    user = serializers.CharField(read_only=True)

    class Meta:
        model = Token
        fields = ["id", "user", "label", "ending", "created_at", "last_used_at"]
        read_only_fields = ["ending", "created_at", "last_used_at"]


class SecretSerializer(serializers.Serializer[Any]):
    token = serializers.CharField(help_text="Shown only this once.")


class Tokens(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[Token]):
    """The caller's tokens; for an admin, everyone's. Deleting one revokes it."""

    role = Role.ANNOTATOR
    queryset = Token.objects.none()
    serializer_class = TokenSerializer

    def get_queryset(self) -> QuerySet[Token]:
        return revocable_by(signed_in(self.request)).select_related("user")

    @extend_schema(responses={201: SecretSerializer})
    def create(self, request: Request) -> Response:
        sent = validated(TokenSerializer, request.data)
        return Response({"token": create_token(signed_in(request), **sent)}, 201)
