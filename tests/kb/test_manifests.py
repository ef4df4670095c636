import io
import time
import unicodedata
import zipfile
from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from playwright.sync_api import expect

from core.jobs import queue
from core.jobs.runner import Run, run_job
from core.models import Job
from core.storage import stored_names
from kb.importing import photo_batches
from kb.importing.paths import match_paths
from kb.models import Image
from tagging.models import Vote
from tests.pictures import picture_bytes

PHOTO, OTHER = picture_bytes(1), picture_bytes(2)


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        for name, content in files.items():
            package.writestr(name, content)
    return file.getvalue()


def tags():
    return dict(Vote.objects.values_list("sighting__image__name", "types__slug"))


@pytest.fixture
def write(db, tmp_path):
    def write_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write_files


@pytest.fixture
def upload(api, admin):
    def send(files, path="imports"):
        sent = [SimpleUploadedFile(name, content) for name, content in files.items()]
        job = api(admin).post(f"/api/v1/{path}/", {"file": sent}).json()
        run_job(job["id"])
        return Job.objects.get(id=job["id"])

    return send


def test_a_zip_from_a_mac_finds_its_accented_names(upload):
    raw = unicodedata.normalize("NFD", "Färö.jpg").encode()
    package = zipped({"x" * len(raw): PHOTO, "manifest.csv": "image,tag\nFärö.jpg,tanker"})
    upload({"a.zip": package.replace(b"x" * len(raw), raw)})
    assert tags() == {"Färö.jpg": "tanker"}


def test_roboflows_columns_are_classes(write):
    table = "filename, ferry, tanker, Unlabeled\n1.jpg, {}, {}, 0\n"
    files = {"train/1.jpg": PHOTO, "train/_classes.csv": table.format(0, 1)}
    files |= {"valid/1.jpg": OTHER, "valid/_classes.csv": table.format(1, 0)}
    call_command("import_images", write(files))
    assert tags() == {"train/1.jpg": "tanker", "valid/1.jpg": "ferry"}


def test_a_manifest_typed_on_windows_is_read_and_names_its_unused_columns(write, capsys):
    table = (
        "image,Tanker,Blurry,lat,lon,Date,Time\n"
        "sub\\img_1.jpg,1,1,55°30'12\"N,8.25 W,06/05/2024,14:30\nb,0,0,,,25/05/2024,\n"
    )
    folder = write({"sub/IMG_1.JPG": PHOTO, "b.jpg": OTHER, "m.csv": table.encode("cp1252")})
    assert call_command("import_images", folder / "m.csv").endswith("failed: 0")
    image = Image.objects.get(name="sub/IMG_1.JPG")
    assert (image.latitude, image.longitude) == pytest.approx((55.50333, -8.25))
    assert image.taken_at == datetime(2024, 5, 6, 14, 30, tzinfo=UTC)
    assert tags() == {"sub/IMG_1.JPG": "tanker"}
    assert "columns were not used: 'Blurry'." in capsys.readouterr().err


@pytest.mark.parametrize("listed", ["n0.jpg", "images/n0.jpg", "photos/images/N0.JPG"])
def test_a_manifest_beside_its_zip_is_applied(upload, write, listed):
    files = {"photos.zip": zipped({"images/n0.jpg": PHOTO})}
    files["manifest.csv"] = f"image,tag\n{listed},tanker".encode()
    assert upload(files).result["problems"] == []
    assert tags() == {"images/n0.jpg": "tanker"}
    assert call_command("import_images", write(files) / "manifest.csv").endswith("failed: 0")


def test_a_path_that_is_not_certain_is_not_guessed():
    found = match_paths(["1.jpg", "2.jpg", "c/2.jpg"], ["a/1.jpg", "b/1.jpg", "2.jpg"])
    assert "any of 2 files" in found["1.jpg"]
    assert found["2.jpg"] == 2 and "not among" in found["c/2.jpg"]


def test_a_damaged_archive_spoils_only_itself_and_alone_offers_no_retry(upload):
    job = upload({"bad.zip": b"PK nonsense", "a.jpg": PHOTO})
    assert (job.status, job.result["added"], job.result["failed"]) == ("done", 1, 1)
    for path in ("imports", "classifications"):
        job = upload({"bad.zip": b"PK nonsense"}, path)
        assert "not a whole zip" in job.error and not job.can_be_retried


def test_a_cancelled_import_stops_and_counts_what_is_in(upload, monkeypatch):
    store, progress = photo_batches._store, Run.progress
    photos = {f"{seed}.jpg": picture_bytes(seed) for seed in range(30)}

    def slow_store(data, *rest):
        time.sleep(0 if data == photos["0.jpg"] else 0.2)
        return store(data, *rest)

    def cancel_after_one(run, done, *rest):
        if done and run.held.exists():
            queue.cancel(Job.objects.get(id=run.job.id))
        progress(run, done, *rest)

    monkeypatch.setattr(photo_batches, "THREADS", 2)
    monkeypatch.setattr(photo_batches, "_store", slow_store)
    monkeypatch.setattr(Run, "progress", cancel_after_one)
    monkeypatch.setattr("core.jobs.run.PROGRESS_EVERY_SECONDS", -1)
    job = upload(photos)
    assert job.status == "cancelled"
    assert 0 < job.result["added"] == job.done == Image.objects.count() < 30
    assert len(list(stored_names("originals"))) == job.done


def test_an_upload_survives_a_failure_and_is_sent_once(write, sign_in, analyst):
    page = sign_in(analyst, "/images/upload/")
    page.locator("#files").set_input_files(write({"a.jpg": PHOTO}) / "a.jpg")
    page.route("**/imports/", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#upload .error")).to_be_visible()
    page.evaluate("() => { for (const _ of 'ab') upload.requestSubmit(); }")
    page.wait_for_url("**/jobs/*/")
    assert Job.objects.filter(name="import_images").count() == 1
