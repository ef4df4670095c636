"""Keep what each AIS file says of its vessels, and what its import did not use."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("surveillance", "0003_past_decisions"),
    ]

    operations = [
        migrations.AddField(
            model_name="aisfile",
            name="problems",
            field=models.JSONField(default=list),
        ),
        migrations.CreateModel(
            name="VesselRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("mmsi", models.PositiveIntegerField()),
                ("name", models.CharField(blank=True, max_length=100)),
                ("type", models.CharField(blank=True, max_length=80)),
                ("length_m", models.FloatField(default=0)),
                (
                    "file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="vessels",
                        to="surveillance.aisfile",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("mmsi", "file"), name="one_record_a_vessel_and_file"
                    )
                ],
            },
        ),
    ]
