"""Move the vessels to kb, where each has an id of its own.

Plain SQL copies them within the database; the ORM would build an object for each.
"""

from django.db import migrations

COLUMNS = "mmsi, name, type, length_m"
# Going back leaves in kb the vessels that sightings point at, so going forward may meet them.
FORWARD = f"""
    INSERT INTO kb_vessel ({COLUMNS})
    SELECT {COLUMNS} FROM surveillance_vessel WHERE true ORDER BY mmsi
    ON CONFLICT (mmsi) DO UPDATE
    SET name = excluded.name, type = excluded.type, length_m = excluded.length_m
"""
BACK = [
    f"""INSERT INTO surveillance_vessel ({COLUMNS})
    SELECT {COLUMNS} FROM kb_vessel WHERE mmsi IS NOT NULL""",
    """DELETE FROM kb_vessel WHERE mmsi IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM kb_sighting WHERE vessel_id = kb_vessel.id)""",
]


class Migration(migrations.Migration):
    dependencies = [
        ("kb", "0003_sightings_and_vessels"),
        ("surveillance", "0006_check_stored_data"),
    ]
    operations = [migrations.RunSQL([FORWARD], BACK), migrations.DeleteModel("Vessel")]
