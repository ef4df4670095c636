"""Check stored tracks for crossings at midnight, and give stored ships their coverage gaps."""

from django.db import migrations

CHECKS = {"AisFile": "check_tracks", "Ship": "check_scenes"}


def queue_checks(apps, schema_editor):
    database = schema_editor.connection.alias
    for model, name in CHECKS.items():
        if apps.get_model("surveillance", model).objects.using(database).exists():
            apps.get_model("core", "Job").objects.using(database).create(name=name, lane=name)


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0002_repeats_and_lost_inputs"),
        ("surveillance", "0005_past_vessel_records"),
    ]
    operations = [migrations.RunPython(queue_checks, migrations.RunPython.noop)]
