"""Follow, cancel and retry jobs in the REST API."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.accounts.access import signed_in
from core.jobs import queue
from core.models import Job, Role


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
