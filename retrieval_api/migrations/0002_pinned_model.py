from django.db import migrations, models


def pin_standing_rollback(apps, schema_editor):
    records = apps.get_model("retrieval_api", "TrainedModel").objects
    for published in records.filter(status="published"):
        if records.filter(status="rolled-back", id__gt=published.id).exists():
            records.filter(id=published.id).update(is_pinned=True)


class Migration(migrations.Migration):
    dependencies = [("retrieval_api", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="trainedmodel",
            name="is_pinned",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.RunPython(pin_standing_rollback, migrations.RunPython.noop),
    ]
