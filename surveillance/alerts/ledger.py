"""Bring stored alerts in line with what a check has found, and record people's verdicts."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from core.errors import InputError
from core.models import User
from surveillance.models import Alert, AlertKind, AlertStatus, Rule, Zone

FINDINGS = ("summary", "evidence", "longitude", "latitude", "happened_at", "mmsi")
UNREVIEWED = (AlertStatus.OPEN, AlertStatus.WITHDRAWN)


def forbidden(
    event: str, subject: str, zone: Zone, rule: Rule, evidence: dict[str, Any], **fields: Any
) -> Alert:
    """One alert an event and zone, however many of the zone's rules it breaks."""
    return Alert(
        key=f"{event}:zone:{zone.id}",
        kind=AlertKind.FORBIDDEN,
        summary=f"{subject} in {zone.name}",
        zone=zone,
        evidence={"zone": zone.name, "rule": str(rule)} | evidence,
        **fields,
    )


@transaction.atomic
def reconcile(scope: Q, found: Iterable[Alert]) -> int:
    """`found` is all that holds within `scope`. Returns how many alerts were newly opened.

    An alert that someone has confirmed or dismissed stays as they saw it.
    """
    new = {alert.key: alert for alert in found}
    changed, opened = [], 0
    for stored in Alert.objects.select_for_update(of=["self"]).filter(scope).order_by("id"):
        finding = new.pop(stored.key, None)
        if stored.status not in UNREVIEWED:
            continue
        wanted = {field: getattr(finding, field) for field in FINDINGS} if finding else {}
        wanted["status"] = AlertStatus.OPEN if finding else AlertStatus.WITHDRAWN
        if any(getattr(stored, field) != value for field, value in wanted.items()):
            opened += bool(finding and stored.status == AlertStatus.WITHDRAWN)
            changed.append((stored.id, wanted))
    for alert_id, wanted in changed:
        Alert.objects.filter(id=alert_id).update(**wanted)
    # A check runs outside any transaction, so a zone may have been deleted meanwhile.
    zones = {None, *Zone.objects.values_list("id", flat=True)}
    added = [alert for alert in new.values() if alert.zone_id in zones]
    Alert.objects.bulk_create(added, ignore_conflicts=True, batch_size=500)
    return opened + len(added)


def review(alert: Alert, user: User, status: str | None = None, note: str | None = None) -> None:
    if status == AlertStatus.WITHDRAWN:
        raise InputError("Only Shipsight withdraws an alert. Dismiss it instead.")
    fields: dict[str, Any] = {} if note is None else {"note": note}
    if status:
        reviewer, time = (None, None) if status == AlertStatus.OPEN else (user, timezone.now())
        fields |= {"status": status, "reviewed_by": reviewer, "reviewed_at": time}
    for field, value in fields.items():
        setattr(alert, field, value)
    alert.save(update_fields=list(fields))


def select(
    status: str = "", kind: str = "", source: str = "", **keys: int | None
) -> QuerySet[Alert]:
    """`keys` are scene, zone and mmsi. Withdrawn alerts are left out unless they are asked for."""
    wanted = {"status": status, "kind": kind, "source": source, **keys}
    wanted["ship__scene"] = wanted.pop("scene", None)
    alerts = Alert.objects.filter(**{field: value for field, value in wanted.items() if value})
    alerts = alerts if status else alerts.exclude(status=AlertStatus.WITHDRAWN)
    return alerts.select_related("ship", "image", "reviewed_by")
