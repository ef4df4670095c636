"""A backup of PostgreSQL and S3, taken while a job runs."""

import csv
import math
import zipfile

from kb.importing.photo_batches import BATCH_PHOTOS
from tests.pictures import picture_bytes
from tests.system.steps import finished, tiny_encoder, upload
from tools.harness.installation import Installation, wait_for

PHOTOS = BATCH_PHOTOS + 150


def test_a_backup_taken_during_an_import_restores_and_finishes_it(tmp_path, postgres, object_store):
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        for number in range(PHOTOS):
            archive.writestr(f"tanker/{number}.jpg", picture_bytes(number))
    encoder = tiny_encoder(tmp_path / "encoder")

    def installation(name):
        return Installation(
            tmp_path / name,
            DATABASE_URL=postgres.new_database(),
            SHIPSIGHT_ENCODER=encoder,
            SHIPSIGHT_JOB_LEASE_SECONDS="4",
            **object_store.new_bucket(name),
        )

    with installation("first") as first:
        token = first.token()
        first.serve(ready="/login/")
        api = first.client(token)
        object_store.slow_after = BATCH_PHOTOS + 10  # So that the import outlasts the backup.
        job = upload(api, tmp_path / "photos.zip", tag_by_folder=True)
        wait_for(lambda: api.get("images/").json()["results"], what="the first photo")
        first.run("backup", tmp_path / "backup.zip")
        assert not api.get(job).json()["finished_at"]
        object_store.slow_after = math.inf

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
