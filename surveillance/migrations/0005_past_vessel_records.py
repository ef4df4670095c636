"""Credit what is known of each vessel to the files that hold it.

Which of them said it was not kept, so it lasts until the last of them is deleted.
"""

from django.db import migrations

WORDS_A_REPORT = 8  # A packed report is 32 bytes, and starts with its MMSI.


def record_known_vessels(apps, schema_editor):
    import numpy as np  # Every command loads the migrations.

    files, vessels, records = (
        apps.get_model("surveillance", name).objects.using(schema_editor.connection.alias)
        for name in ("AisFile", "Vessel", "VesselRecord")
    )
    known = {vessel["mmsi"]: vessel for vessel in vessels.values()}

    def credit(file, mmsis):
        new = [records.model(file=file, **known[mmsi]) for mmsi in mmsis if mmsi in known]
        records.bulk_create(new, batch_size=1000)

    unplaced, with_unplaced = set(known), []
    for file in files.filter(is_complete=True).order_by("id"):
        placed = set()
        for packed in file.blocks.values_list("reports", flat=True).iterator(chunk_size=20):
            placed.update(np.unique(np.frombuffer(packed, "<u4")[::WORDS_A_REPORT]).tolist())
        credit(file, placed)
        unplaced -= placed
        if file.counts.get("vessels", 0) > len(placed):
            with_unplaced.append(file)
    # A vessel may have stated its name and type without a position.
    if with_unplaced:
        credit(with_unplaced[-1], unplaced)


def forget_records(apps, schema_editor):
    records = apps.get_model("surveillance", "VesselRecord").objects
    records.using(schema_editor.connection.alias).delete()


class Migration(migrations.Migration):
    dependencies = [("surveillance", "0004_vessel_records")]
    operations = [migrations.RunPython(record_known_vessels, forget_records)]
