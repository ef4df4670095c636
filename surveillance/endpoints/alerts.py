"""Alerts in the REST API."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.access import signed_in
from core.models import Role
from surveillance import geojson
from surveillance.alerts import ledger
from surveillance.endpoints import fields
from surveillance.models import Alert, AlertKind, AlertSource, AlertStatus


class AlertSerializer(serializers.ModelSerializer[Alert]):
    scene = serializers.IntegerField(source="ship.scene_id", read_only=True, allow_null=True)
    reviewed_by = serializers.CharField(read_only=True, allow_null=True)

    class Meta:
        model = Alert
        fields = [
            "id", "kind", "source", "status", "summary", "happened_at", "longitude", "latitude",
            "mmsi", "zone", "scene", "ship", "image", "picture_url", "evidence", "note",
            "reviewed_by", "reviewed_at", "created_at",
        ]  # fmt: skip
        read_only_fields = [field for field in fields if field not in ("status", "note")]

    def update(self, instance: Alert, validated_data: dict[str, Any]) -> Alert:
        ledger.review(instance, signed_in(self.context["request"]), **validated_data)
        return instance


class AlertFilter(serializers.Serializer[Any]):
    status = serializers.ChoiceField(
        AlertStatus.choices, required=False, help_text="Default: all but the withdrawn."
    )
    kind = serializers.ChoiceField(AlertKind.choices, required=False)
    source = serializers.ChoiceField(AlertSource.choices, required=False)  # type: ignore[assignment]
    scene = fields.key_field()
    zone = fields.key_field()
    mmsi = fields.key_field()


@extend_schema_view(list=extend_schema(parameters=[AlertFilter]))
class Alerts(mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet[Alert]):
    """Dark ships and forbidden types, newest first."""

    role = Role.ANALYST
    queryset = Alert.objects.select_related("ship", "image", "reviewed_by")
    serializer_class = AlertSerializer
    http_method_names = ["get", "post", "patch"]
    lookup_value_regex = fields.KEY_PATTERN
    ordering = "-id"

    def get_queryset(self) -> QuerySet[Alert]:
        if self.detail:
            return super().get_queryset()
        wanted = AlertFilter(data=self.request.query_params)
        wanted.is_valid(raise_exception=True)
        return ledger.select(**wanted.validated_data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def confirm(self, request: Request, pk: str) -> Response:
        return self._review(AlertStatus.CONFIRMED)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def dismiss(self, request: Request, pk: str) -> Response:
        return self._review(AlertStatus.DISMISSED)

    def _review(self, status: str) -> Response:
        ledger.review(alert := self.get_object(), signed_in(self.request), status)
        return Response(AlertSerializer(alert).data)

    @extend_schema(parameters=[AlertFilter])
    @fields.returns_geojson
    @action(detail=False, url_path="geojson", url_name="geojson", pagination_class=None)
    def export(self, request: Request) -> HttpResponseBase:
        """One point an alert."""
        describe = AlertSerializer().to_representation
        features = (
            geojson.point(describe(alert), alert.longitude, alert.latitude) | {"id": alert.id}
            for alert in self.get_queryset().order_by("id").iterator(1000)
        )
        return geojson.download("alerts", features)
