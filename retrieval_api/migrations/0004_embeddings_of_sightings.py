from django.db import migrations, models


def key(to, **options):
    return models.ForeignKey(to, models.CASCADE, related_name="+", db_index=False, **options)


class Migration(migrations.Migration):
    """A whole-photo sighting has its image's id, so no row changes.

    Only the last AlterField touches the table, so that SQLite copies it once.
    """

    dependencies = [
        ("kb", "0004_whole_photo_sightings"),
        ("retrieval_api", "0003_ontology_to_recognition"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("embedding", "embedded"),
                migrations.RemoveConstraint("embedding", "one_embedding_an_encoder"),
                migrations.RenameField("embedding", "image", "sighting"),
                migrations.AlterField(
                    "embedding", "sighting", key("kb.image", db_column="image_id")
                ),
                migrations.AddIndex(
                    "embedding",
                    models.Index(
                        fields=["encoder_key", "id", "stamp", "sighting"], name="embedded"
                    ),
                ),
                migrations.AddConstraint(
                    "embedding",
                    models.UniqueConstraint(
                        fields=["sighting", "encoder_key"], name="one_embedding_an_encoder"
                    ),
                ),
            ]
        ),
        migrations.AlterField("embedding", "sighting", key("kb.sighting")),
        migrations.RunSQL(
            migrations.RunSQL.noop,
            # Boxes have no place in the older schema.
            reverse_sql="DELETE FROM retrieval_api_embedding WHERE sighting_id > 1000000000",
        ),
    ]
