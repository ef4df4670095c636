"""Accounts in the REST API."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from core.accounts import invitations, users
from core.models import Role, User
from core.web.api import validated


class UserSerializer(serializers.ModelSerializer[User]):
    class Meta:
        model = User
        fields = ["id", "username", "role", "is_active", "last_login"]
        read_only_fields = ["username", "last_login"]

    def update(self, instance: User, validated_data: dict[str, Any]) -> User:
        users.change_user(instance, **validated_data)
        return instance


class NewUserSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(read_only=True)
    username = serializers.CharField(max_length=150)
    role = serializers.ChoiceField(Role.choices)
    password_link = serializers.URLField(read_only=True)


class Users(mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet[User]):
    """Accounts. Deactivating one ends its sessions and tokens for good, and keeps its votes."""

    role = Role.ADMIN
    queryset = User.objects.all()
    serializer_class = UserSerializer
    http_method_names = ["get", "post", "patch"]

    @extend_schema(request=NewUserSerializer, responses={201: NewUserSerializer})
    def create(self, request: Request) -> Response:
        sent = validated(NewUserSerializer, request.data)
        user = users.add_user(**sent)
        link = request.build_absolute_uri(invitations.password_link(user))
        return Response({"id": user.id, **sent, "password_link": link}, 201)
