"""A scene's time and bands, uploads of a scene that is there, and a search that stops."""

import io
from datetime import timedelta

import numpy as np
import pytest
from django.core.files.storage import default_storage
from PIL import Image
from playwright.sync_api import expect

from core.jobs import queue
from core.jobs.runner import run_job
from core.models import Job
from surveillance.alerts.decisions import review
from surveillance.models import Alert, Scene, Ship
from surveillance.scenes import finding
from tests.surveillance import samples
from tests.surveillance.samples import NOON, TANKER, named, noaa


@pytest.fixture
def send(geotiff, api, analyst):
    def upload(**fields):
        file = named("bay.tif", geotiff.read_bytes())
        return api(analyst).post("/api/v1/scenes/", {"file": file, **fields})

    return upload


def test_an_upload_with_another_time_changes_nothing(dark_alert, send):
    reply = send(taken_at="2024-05-02T12:00")
    assert (reply.status_code, reply.json()["scene"]) == (409, Scene.objects.get().id)
    assert "2024-05-01 12:00:00" in reply.json()["detail"]
    assert (Scene.objects.get().taken_at, Alert.objects.get().status) == (NOON, "open")
    assert send(taken_at="2024-05-01T14:00+02:00").status_code == 200


def test_an_upload_gives_a_time_to_a_scene_without_one(send):
    assert send().json()["taken_at"] is None
    assert send(taken_at=NOON.isoformat()).json()["taken_at"] == "2024-05-01T12:00:00Z"


def test_the_page_asks_before_an_upload_changes_the_time(scene, geotiff, sign_in, analyst):
    page = sign_in(analyst, "/surveillance/scenes/")
    page.get_by_label("Scene").set_input_files(geotiff)
    page.get_by_label("Taken at").fill("2024-05-02T12:00")
    page.get_by_role("button", name="Find ships").click()
    expect(page.get_by_role("alertdialog")).to_contain_text(
        "from 2024-05-01 12:00:00 to 2024-05-02"
    )
    assert Scene.objects.get().taken_at == NOON
    page.get_by_role("button", name="Change it").click()
    expect(page.get_by_role("alertdialog")).to_have_count(0)
    assert Scene.objects.get().taken_at == NOON + timedelta(1)


def test_a_stale_form_does_not_undo_a_corrected_time(scene, client, analyst):
    client.force_login(analyst)
    url = scene.get_absolute_url()
    seen = {"version": client.get(url).context["form"]["version"].value()}
    assert client.post(url, {"taken_at": "2024-05-02T12:00", **seen}).status_code == 302
    assert "Nothing was saved" in client.post(url, {"taken_at": "2024-05-01T12:00", **seen}).text
    assert Scene.objects.get().taken_at == NOON + timedelta(1)


def test_naming_the_bands_gives_true_colours_and_keeps_decisions(post, work, api, admin, tmp_path):
    values = samples.sea()[..., [2, 1, 0, 0]].astype(np.uint16) * 12
    data = samples.write_scene(tmp_path / "a.tif", values, **samples.UTM).read_bytes()
    added = post("scenes", named("a.tif", data), taken_at=NOON.isoformat())
    assert "does not say which bands" in added["notice"]
    post("ais", noaa(TANKER))
    alert = review(Alert.objects.get().id, admin, "confirmed")
    url, first_chip = f"/api/v1/scenes/{added['id']}/", alert.picture_url
    assert api(admin).patch(url, {"bands": "5,2,1"}).status_code == 400
    assert api(admin).patch(url, {"bands": "blue,green,red,nir"}).json()["status"] == "waiting"
    work()
    shown = api(admin).get(url).json()
    assert (shown["bands"], shown["notice"], shown["ship_count"]) == ("3,2,1", "", 2)
    assert Alert.objects.values_list("id", "status").get() == (alert.id, "confirmed")
    chip = Alert.objects.get().picture_url
    assert chip != first_chip
    red, _, blue = Image.open(io.BytesIO(api(admin).get(chip).content)).getpixel((160, 160))
    assert red > blue
    again = {"file": named("a.tif", data), "bands": "1,2,3"}
    assert api(admin).post("/api/v1/scenes/", again).status_code == 409


def test_a_cancelled_search_stores_no_ships_and_says_so(send, work, monkeypatch):
    job = Job.objects.get(id=send().json()["job"])
    with monkeypatch.context() as patch:
        patch.setattr(finding, "cut_tiles", lambda *_: queue.cancel(job))
        run_job(job.id)
    job.refresh_from_db()
    assert job.status == "cancelled" and "no ships were stored" in job.result["problems"][0]
    assert not Ship.objects.exists()
    send()
    work()
    assert Ship.objects.count() == 2


def test_a_cancel_after_the_ships_are_stored_does_not_leave_them_unchecked(send, post):
    post("ais", noaa(TANKER))
    job = Job.objects.get(id=send(taken_at=NOON.isoformat()).json()["job"])
    find = finding._find
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finding, "_find", lambda *args: (find(*args), queue.cancel(job)))
        run_job(job.id)
    assert Alert.objects.get().kind == "dark"


def test_a_lost_file_offers_no_retry_and_can_be_uploaded_again(send, work):
    job = send().json()["job"]
    default_storage.delete(Scene.objects.get().stored_name("original"))
    run_job(job)
    failed = Job.objects.get(id=job)
    assert (failed.status, failed.can_be_retried) == ("failed", False)
    send()
    work()
    assert Scene.objects.get().ship_count == 2
