"""Start each alert's history with the decision and the note that it has."""

from django.db import migrations
from django.db.models import Q


def record_past_decisions(apps, schema_editor):
    alerts = apps.get_model("surveillance", "Alert").objects.using(schema_editor.connection.alias)
    event = apps.get_model("surveillance", "AlertEvent")
    events = []
    for alert in alerts.exclude(status="open", note="").order_by("id").iterator():
        if alert.status in ("confirmed", "dismissed"):
            decision = {"user_id": alert.reviewed_by_id, "at": alert.reviewed_at}
            events.append(
                event(alert_id=alert.id, action=alert.status, note=alert.note or None, **decision)
            )
            continue
        if alert.note:
            events.append(event(alert_id=alert.id, action="noted", note=alert.note, at=None))
        if alert.status == "withdrawn":
            events.append(event(alert_id=alert.id, action="withdrawn", at=None))
    event.objects.using(alerts.db).bulk_create(events, batch_size=500)
    is_not_dark = Q(kind="dark") & (Q(ship__dark=False) | Q(ship__dark=None))
    outdated = Q(status="withdrawn") | is_not_dark | Q(kind="forbidden", zone=None)
    alerts.filter(outdated).update(is_borne_out=False)


class Migration(migrations.Migration):
    dependencies = [("surveillance", "0002_alert_history_and_bands")]
    operations = [migrations.RunPython(record_past_decisions, migrations.RunPython.noop)]
