"""Bring stored alerts in line with what a check has found."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Q

from core.database.locks import write_lock
from kb.models import Image
from surveillance.models import Alert, AlertAction, AlertEvent, AlertKind, AlertStatus, Rule, Zone

FINDINGS = ("summary", "evidence", "longitude", "latitude", "happened_at", "mmsi")
UNREVIEWED = (AlertStatus.OPEN, AlertStatus.WITHDRAWN)
ZONE_IN_KEY = ":zone:"


def forbidden_alert(
    event: str, subject: str, zone: Zone, rule: Rule, evidence: dict[str, Any], **fields: Any
) -> Alert:
    """One alert an event and zone, however many of the zone's rules it breaks."""
    return Alert(
        key=f"{event}{ZONE_IN_KEY}{zone.id}",
        kind=AlertKind.FORBIDDEN,
        summary=f"{subject} in {zone.name}",
        zone=zone,
        evidence={"zone": zone.name, "rule": str(rule)} | evidence,
        **fields,
    )


@write_lock()
def reconcile(scope: Q, found: Sequence[Alert]) -> int:
    """`found` is all that holds within `scope`. Returns how many alerts were newly opened.

    An alert that someone has confirmed or dismissed stays as they saw it, and is only marked as
    borne out or not.
    """
    stored = list(Alert.objects.filter(scope).order_by("id"))
    # The check ran outside the lock, so a zone or a photo may have been deleted meanwhile.
    zones = {None, *Zone.objects.values_list("id", flat=True)}
    photos = [alert.image_id for alert in found if alert.image_id]
    images = {None, *Image.objects.only("id").in_bulk(photos)}
    new = {a.key: a for a in found if a.zone_id in zones and a.image_id in images}
    _reattach(stored, new)
    events = []
    for alert in stored:
        finding = new.pop(alert.key, None)
        wanted: dict[str, Any] = {"is_borne_out": finding is not None}
        if alert.status in UNREVIEWED:
            wanted |= {field: getattr(finding, field) for field in FINDINGS} if finding else {}
            wanted["status"] = AlertStatus.OPEN if finding else AlertStatus.WITHDRAWN
            if wanted["status"] != alert.status:
                action = AlertAction.RAISED if finding else AlertAction.WITHDRAWN
                events.append(AlertEvent(alert=alert, action=action))
        if any(getattr(alert, field) != value for field, value in wanted.items()):
            Alert.objects.filter(id=alert.id).update(**wanted)
    AlertEvent.objects.bulk_create(events, batch_size=500)
    Alert.objects.bulk_create(new.values(), ignore_conflicts=True, batch_size=500)
    return len(new) + sum(event.action == AlertAction.RAISED for event in events)


def _reattach(stored: list[Alert], found: dict[str, Alert]) -> None:
    """Give the alerts of a deleted zone to that zone imported again, decided ones first."""
    orphans = [a for a in stored if a.kind == AlertKind.FORBIDDEN and a.zone_id is None]
    unclaimed = defaultdict(list)
    for key in sorted(found.keys() - {alert.key for alert in stored}) if orphans else ():
        unclaimed[key.partition(ZONE_IN_KEY)[0]].append(found[key])
    for alert in sorted(orphans, key=lambda alert: alert.status in UNREVIEWED):
        findings = unclaimed[alert.key.partition(ZONE_IN_KEY)[0]]
        if finding := next((f for f in findings if f.zone and _was_in(alert, f.zone)), None):
            findings.remove(finding)
            alert.key, alert.zone, alert.deleted_zone = finding.key, finding.zone, {}
            alert.save(update_fields=["key", "zone", "deleted_zone"])


def _was_in(alert: Alert, zone: Zone) -> bool:
    names = (alert.evidence.get("zone"), alert.deleted_zone.get("name"))
    return zone.name in names or zone.digest == alert.deleted_zone.get("digest")
