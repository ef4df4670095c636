"""Move votes, leases, rulings, consensus tags and queue entries to sightings.

A whole-photo sighting has its image's id, so no value changes. Columns are renamed in place, and
both databases carry their indexes and constraints along; RenameField would make SQLite copy the
table for each step. Only re-pointing a foreign key copies it, once.
"""

from django.db import migrations, models
from django.db.models import F, Q

HAS_ROOM = Q(assignments__lt=F("target_votes"))
RENAMED = [  # Model, old and new field, and their columns' suffix.
    ("vote", "image", "sighting", "_id"),
    ("lease", "image", "sighting", "_id"),
    ("ruling", "image", "sighting", "_id"),
    ("consensustag", "image", "sighting", "_id"),
    ("queueentry", "image", "sighting", "_id"),
    ("queueentry", "wanted", "target_votes", ""),
    ("queueentry", "taken", "assignments", ""),
    ("queueentry", "look", "visual_hash", ""),
]
CONSTRAINTS = {
    "vote": models.UniqueConstraint(fields=["sighting", "annotator"], name="one_vote_a_person"),
    "lease": models.UniqueConstraint(fields=["sighting", "annotator"], name="one_lease_a_person"),
    "consensustag": models.UniqueConstraint(fields=["sighting", "rank"], name="one_tag_a_rank"),
}
QUEUE_INDEXES = [
    models.Index(fields=["-priority", "sighting"], condition=HAS_ROOM, name="queue_order"),
    models.Index(fields=["predicted", "visual_hash"], condition=HAS_ROOM, name="grid_order"),
    models.Index(fields=["sighting"], condition=Q(is_suspect=True), name="suspects"),
]


def rename_column(model, old, new):
    statement = f"ALTER TABLE tagging_{model} RENAME COLUMN {{}} TO {{}}"
    return migrations.RunSQL(statement.format(old, new), statement.format(new, old))


def point_at_sightings(model, related_name, field=models.ForeignKey, **options):
    key = field("kb.sighting", models.CASCADE, related_name=related_name, **options)
    return migrations.AlterField(model, "sighting", key)


class Migration(migrations.Migration):
    dependencies = [
        ("kb", "0004_whole_photo_sightings"),
        ("tagging", "0004_normalised_term_keys"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            database_operations=[
                rename_column(model, old + suffix, new + suffix)
                for model, old, new, suffix in RENAMED
            ],
            state_operations=[
                *(migrations.RemoveConstraint(model, c.name) for model, c in CONSTRAINTS.items()),
                *(migrations.RemoveIndex("queueentry", index.name) for index in QUEUE_INDEXES),
                *(migrations.RenameField(model, old, new) for model, old, new, _ in RENAMED),
                *(migrations.AddConstraint(model, c) for model, c in CONSTRAINTS.items()),
                *(migrations.AddIndex("queueentry", index) for index in QUEUE_INDEXES),
            ],
        ),
        point_at_sightings("vote", "votes", db_index=False),
        point_at_sightings("lease", "+", db_index=False),
        point_at_sightings("consensustag", "consensus_tags", db_index=False),
        point_at_sightings(
            "ruling", "ruling", models.OneToOneField, primary_key=True, serialize=False
        ),
        point_at_sightings(
            "queueentry", "entry", models.OneToOneField, primary_key=True, serialize=False
        ),
    ]
