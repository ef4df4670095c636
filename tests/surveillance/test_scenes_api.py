import io
import json

import numpy as np
import pytest
import rasterio
from PIL import Image

from core.jobs.runner import run_job
from core.models import Job
from core.storage import stored_names
from surveillance import earth
from surveillance.models import AisFile, Scene
from surveillance.scenes.overlay import overlay_of
from tests.surveillance import samples
from tests.surveillance.samples import FIRST, TANKER, named, noaa, square, zone, zone_file


def test_an_upload_gives_ships_and_geojson(scene, api, analyst):
    shown = api(analyst).get(f"/api/v1/scenes/{scene.id}/").json()
    assert (shown["status"], shown["ship_count"], shown["is_georeferenced"]) == ("done", 2, True)
    features = json.loads(api(analyst).get(f"/api/v1/scenes/{scene.id}/geojson/").getvalue())
    places = sorted(feature["geometry"]["coordinates"] for feature in features["features"])
    assert places[0] == pytest.approx(FIRST, abs=1e-4)
    assert len(api(analyst).get("/api/v1/ships/", {"scene": scene.id}).json()["results"]) == 2


def test_the_same_bytes_are_one_scene(scene, geotiff, api, analyst):
    reply = api(analyst).post("/api/v1/scenes/", {"file": named("copy.tif", geotiff.read_bytes())})
    assert (reply.status_code, reply.json()["id"]) == (200, scene.id)
    assert reply.json()["taken_at"] and Job.objects.filter(name="find_ships").count() == 1


def test_a_plain_picture_gives_pixels_and_says_what_it_lacks(post, api, analyst, tmp_path):
    data = samples.write_scene(tmp_path / "a.png", driver="PNG").read_bytes()
    refused = api(analyst).post("/api/v1/scenes/", {"file": named("a.png", data)})
    assert refused.status_code == 400 and "resolution" in refused.json()["detail"]
    assert not list(stored_names())
    added = post("scenes", named("a.png", data), resolution_m=3, taken_at="")
    assert "AIS and zones need a GeoTIFF" in added["notice"]
    ship = api(analyst).get("/api/v1/ships/").json()["results"][0]
    assert ship["longitude"] is None and len(ship["pixel_box"]) == 4


def test_each_level_of_tiles_shows_the_scene(post, api, analyst, tmp_path):
    pixels = np.dstack([*np.mgrid[:1100, :1300] // 6, np.full((1100, 1300), 90)]).astype(np.uint8)
    with samples.write_scene(tmp_path / "a.tif", pixels, **samples.UTM).open("rb") as file:
        url = f"/api/v1/scenes/{post('scenes', file)['id']}/tiles"
    for level, column, row in [(0, 2, 2), (1, 1, 0), (1, 0, 1), (2, 0, 0)]:
        tile = Image.open(io.BytesIO(api(analyst).get(f"{url}/{level}/{column}/{row}/").content))
        expected = pixels[:: 2**level, :: 2**level][row * 512 :, column * 512 :][:512, :512]
        assert np.abs(np.asarray(tile, int) - expected).mean() < 2
    assert api(analyst).get(f"{url}/3/0/0/").status_code == 404


def test_a_damaged_scene_fails_with_the_cause(geotiff, api, analyst):
    cut = named("cut.tif", geotiff.read_bytes()[:300_000])
    added = api(analyst).post("/api/v1/scenes/", {"file": cut}).json()
    run_job(added["job"])
    shown = api(analyst).get(f"/api/v1/scenes/{added['id']}/").json()
    assert (shown["status"], shown["error"]) == ("failed", "The scene is damaged or cut short.")


def test_a_bad_ais_file_fails_with_the_cause_and_leaves_nothing(api, analyst):
    job = api(analyst).post("/api/v1/ais/", {"file": named("a.csv", "a,b\n1,2")}).json()
    run_job(job["id"])
    assert "no column 'mmsi'" in Job.objects.get(id=job["id"]).error
    assert not AisFile.objects.exists() and not list(stored_names())


def test_only_an_admin_deletes_a_scene_and_its_files_go_with_it(scene, api, analyst, admin):
    url = f"/api/v1/scenes/{scene.id}/"
    assert [api(user).delete(url).status_code for user in (analyst, admin)] == [403, 204]
    assert not Scene.objects.exists() and not list(stored_names())


def test_zones_are_drawn_where_they_lie_in_the_scene(scene, post):
    post("zones", zone_file(zone(square(FIRST), name="Reef"), zone(square((0, 0), 1), name="Far")))
    (drawn,) = overlay_of(scene)["zones"]
    assert np.mean(drawn["rings"][0][:-1], axis=0) == pytest.approx(samples.SHIPS[0][:2], abs=1)


def test_a_scene_across_the_antimeridian_meets_its_ais_and_zones(post, tmp_path):
    degree = 3 / 111_000
    transform = rasterio.Affine(degree, 0, 180 - 300 * degree, 0, -degree, 0.01)
    west, east = (rasterio.transform.xy(transform, y, x) for x, y, *_ in samples.SHIPS)
    post("ais", noaa(samples.track(366_000_001, (east[0] - 360, east[1]), length=150)))
    post("zones", zone_file(zone(square((180, west[1]), 0.006), name="Line")))
    path = samples.write_scene(tmp_path / "a.tif", crs="EPSG:4326", transform=transform)
    with path.open("rb") as file:
        scene = Scene.objects.get(id=post("scenes", file, taken_at="2024-05-01T12:00Z")["id"])
    checked = scene.ships.order_by("longitude").values_list("dark", "zones")
    assert list(checked) == [(False, ["Line"]), (True, ["Line"])]
    assert len(overlay_of(scene)["zones"][0]["rings"]) in (1, 2)


def test_a_box_across_the_antimeridian_holds_the_places_next_to_it():
    assert earth.box_around([179.9, -179.9], [0, 1]) == (-180, 0, 180, 1)


def test_lists_take_no_more_queries_as_they_grow(
    scene, post, client, admin, django_assert_max_num_queries
):
    post(
        "zones", zone_file(*(zone(square(FIRST), name=n, forbidden="tanker") for n in range(1, 13)))
    )
    post("ais", noaa(TANKER))
    client.force_login(admin)
    lists = [f"/api/v1/{name}/" for name in ("scenes", "ships", "ais", "zones", "alerts")]
    pages = [f"/surveillance/{name}" for name in ("", "scenes/", f"scenes/{scene.id}/", "zones/")]
    for url in lists + pages:
        with django_assert_max_num_queries(10):
            assert client.get(url).status_code == 200
