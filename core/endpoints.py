"""Users, tokens and jobs in the REST API."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.accounts import people
from core.accounts.access import signed_in
from core.accounts.tokens import create_token, revocable_by
from core.jobs import queue
from core.models import Job, Role, Token, User


class UserSerializer(serializers.ModelSerializer[User]):
    class Meta:
        model = User
        fields = ["id", "username", "role", "is_active", "last_login"]
        read_only_fields = ["username", "last_login"]

    def update(self, instance: User, validated_data: dict[str, Any]) -> User:
        people.change_user(instance, **validated_data)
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
        wanted = NewUserSerializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        user = people.add_user(**wanted.validated_data)
        link = request.build_absolute_uri(people.password_link(user))
        return Response({"id": user.id, **wanted.validated_data, "password_link": link}, 201)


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
        wanted = TokenSerializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        return Response({"token": create_token(signed_in(request), **wanted.validated_data)}, 201)


class JobSerializer(serializers.ModelSerializer[Job]):
    is_finished = serializers.BooleanField(
        read_only=True, help_text="Whether `result` is final. A cancelled job stops after a moment."
    )
    can_be_retried = serializers.BooleanField(read_only=True)

    class Meta:
        model = Job
        fields = [
            "id", "name", "status", "done", "total", "note",
            "result", "error", "created_at", "finished_at", "is_finished", "can_be_retried",
        ]  # fmt: skip
        read_only_fields = fields


class Jobs(viewsets.ReadOnlyModelViewSet[Job]):
    """Background work, newest first. An analyst sees and cancels the jobs that they asked for."""

    role = Role.ANALYST
    write_role = Role.ADMIN
    queryset = Job.objects.none()
    serializer_class = JobSerializer
    ordering = "-id"

    def get_queryset(self) -> QuerySet[Job]:
        return queue.visible_to(signed_in(self.request))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], write_role=Role.ANALYST)
    def cancel(self, request: Request, pk: str) -> Response:
        queue.cancel(job := self.get_object())
        return Response(JobSerializer(job).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        queue.retry(job := self.get_object())
        return Response(JobSerializer(job).data)
