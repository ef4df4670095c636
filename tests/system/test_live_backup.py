"""A backup of PostgreSQL and S3, taken while a job runs."""

import csv
import sys
import zipfile

from tests.pictures import picture_bytes
from tests.system.steps import finished, tiny_encoder, upload
from tools.harness.folders import ROOT
from tools.harness.installation import Installation, wait_for

BATCH_PHOTOS, PHOTOS = 20, 60
# The product with small batches, so that an import is half done after a few photos. The worker
# is spawned, and so runs the top of this script too.
SMALL_BATCHES = f"""
import os, django
os.environ["DJANGO_SETTINGS_MODULE"] = "shipsight.settings"
django.setup()
from kb.importing import photo_batches
from shipsight.cli import main
photo_batches.BATCH_PHOTOS = {BATCH_PHOTOS}
if __name__ == "__main__":
    main()
"""


def test_a_backup_taken_during_an_import_restores_and_finishes_it(tmp_path, postgres, object_store):
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        for number in range(PHOTOS):
            archive.writestr(f"tanker/{number}.jpg", picture_bytes(number))
    encoder = tiny_encoder(tmp_path / "encoder")
    (tmp_path / "small_batches.py").write_text(SMALL_BATCHES)

    def installation(name):
        return Installation(
            tmp_path / name,
            (sys.executable, tmp_path / "small_batches.py"),
            PYTHONPATH=str(ROOT),
            DATABASE_URL=postgres.new_database(),
            SHIPSIGHT_ENCODER=encoder,
            SHIPSIGHT_JOB_LEASE_SECONDS="4",
            **object_store.new_bucket(name),
        )

    with installation("first") as first:
        token = first.token()
        first.serve(ready="/login/")
        api = first.client(token)
        object_store.slow_after = BATCH_PHOTOS + 10  # So that files arrive during the backup,
        object_store.hold_after = PHOTOS - 1  # and the import outlasts it.
        job = upload(api, tmp_path / "photos.zip", tag_by_folder=True)
        wait_for(lambda: api.get("images/").json()["results"], what="the first photo")
        first.run("backup", tmp_path / "backup.zip")
        assert not api.get(job).json()["finished_at"]
        object_store.release()

    with installation("second") as second:
        second.run("restore", tmp_path / "backup.zip")
        assert second.run("doctor").returncode == 0
        second.serve(ready="/login/")
        finished(second.client(token), job)
        votes = list(csv.DictReader(second.run("export_tags").stdout.splitlines()))
        assert sorted(vote["image"] for vote in votes) == sorted(
            f"tanker/{number}.jpg" for number in range(PHOTOS)
        )
        assert {vote["tag"] for vote in votes} == {"tanker"}
        assert second.run("doctor").returncode == 0
