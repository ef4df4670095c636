from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("kb", "0003_sightings_and_vessels")]

    operations = [
        migrations.RunSQL(
            "INSERT INTO kb_sighting (id, image_id) SELECT id, id FROM kb_image",
            reverse_sql="DELETE FROM kb_sighting",
        )
    ]
