import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("kb", "0002_type_keys"),
    ]

    operations = [
        migrations.CreateModel(
            name="Vessel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("mmsi", models.PositiveIntegerField(null=True, unique=True, verbose_name="MMSI")),
                ("name", models.CharField(blank=True, max_length=100)),
                ("type", models.CharField(blank=True, max_length=80)),
                ("length_m", models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("x0", models.PositiveIntegerField(null=True)),
                ("y0", models.PositiveIntegerField(null=True)),
                ("x1", models.PositiveIntegerField(null=True)),
                ("y1", models.PositiveIntegerField(null=True)),
                (
                    "image",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sightings",
                        to="kb.image",
                    ),
                ),
                (
                    "vessel",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="sightings",
                        to="kb.vessel",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(
                                ("id", models.F("image")),
                                ("x0__isnull", True),
                                ("x1__isnull", True),
                                ("y0__isnull", True),
                                ("y1__isnull", True),
                            ),
                            models.Q(
                                ("id__gt", 1000000000),
                                ("x0__isnull", False),
                                ("x0__lt", models.F("x1")),
                                ("x1__isnull", False),
                                ("y0__isnull", False),
                                ("y0__lt", models.F("y1")),
                                ("y1__isnull", False),
                            ),
                            _connector="OR",
                        ),
                        name="whole_photo_or_box",
                    )
                ],
            },
        ),
    ]
