import io
import json

import pytest
from django.core.management import CommandError, call_command

from surveillance.models import Scene, Zone
from tests.surveillance import samples
from tests.surveillance.samples import FIRST, TANKER, noaa, square, zone, zone_file


@pytest.fixture
def detect(db):
    def run(*arguments):
        out, err = io.StringIO(), io.StringIO()
        call_command("detect", *map(str, arguments), stdout=out, stderr=err)
        features = json.loads(out.getvalue())["features"]
        return sorted(features, key=lambda f: f["properties"]["pixel_box"]), err.getvalue()

    return run


@pytest.fixture
def files(tmp_path):
    (tmp_path / "ais.csv").write_bytes(noaa(TANKER, ["bad,line"]).read())
    reef = zone(square(FIRST), name="Reef", forbidden="tanker")
    (tmp_path / "zones.json").write_bytes(zone_file(reef).read())
    return "--ais", tmp_path / "ais.csv", "--zones", tmp_path / "zones.json"


def test_each_ship_is_a_feature(detect, geotiff):
    (first, _), _ = detect(geotiff)
    x0, y0, x1, y1 = first["properties"]["pixel_box"]
    assert x0 < 150 < x1 and y0 < 120 < y1 and "dark" not in first["properties"]
    assert first["geometry"]["coordinates"] == pytest.approx(FIRST, abs=1e-4)


def test_ais_and_zones_name_ships_and_raise_alerts_but_store_nothing(detect, geotiff, files):
    features, messages = detect(geotiff, "--time", "2024-05-01T14:00:00+02:00", *files)
    tanker, dark = (feature["properties"] for feature in features)
    assert (tanker["mmsi"], tanker["dark"], tanker["zones"]) == (366_000_001, False, ["Reef"])
    assert [alert["rule"] for alert in tanker["alerts"]] == ["No tanker"]
    assert (dark["mmsi"], dark["dark"], dark["type"]) == (None, True, None)
    assert "1 bad lines" in messages and not Scene.objects.exists() and not Zone.objects.exists()


def test_ais_of_another_day_leaves_ships_unknown(detect, geotiff, files):
    features, messages = detect(geotiff, "--time", "2024-06-01T12:00", *files)
    assert [feature["properties"]["dark"] for feature in features] == [None, None]
    assert "does not cover" in messages and "within an hour" in messages


def test_without_a_georeference_there_are_pixels_and_a_notice(detect, files, tmp_path):
    path = samples.write_scene(tmp_path / "a.jpg", driver="JPEG")
    features, messages = detect(path, "--resolution", 3, "--time", "2024-05-01T12:00", *files)
    assert [(f["geometry"], f["properties"]["dark"]) for f in features] == [(None, None)] * 2
    assert "AIS and zones need a GeoTIFF" in messages


def test_options_that_have_no_effect_get_a_notice(detect, geotiff, tmp_path):
    (tmp_path / "zones.json").write_bytes(zone_file(zone(square(FIRST))).read())
    _, messages = detect(geotiff, "--resolution", 10, "--zones", tmp_path / "zones.json")
    assert "georeference gives 3 m" in messages and "No zone has a rule" in messages


def test_a_missing_file_is_refused_without_a_georeference_too(detect, tmp_path):
    path = samples.write_scene(tmp_path / "a.jpg", driver="JPEG")
    with pytest.raises(CommandError, match="No such file"):
        detect(path, "--resolution", 3, "--ais", tmp_path / "none.csv")


def test_bad_input_gets_one_message(detect, geotiff, files, tmp_path):
    for arguments, message in [
        ([tmp_path / "none.tif"], "is not a file"),
        ([files[1]], "not a readable GeoTIFF"),
        ([geotiff, *files], "give --time"),
        ([geotiff, "--time", "noon"], "not a date"),
        ([geotiff, "--time", "2024-05-01", *files], "no time of day"),
        ([geotiff, "--zones", tmp_path / "none.json"], "No such file"),
    ]:
        with pytest.raises(CommandError, match=message):
            detect(*arguments)


def test_unnamed_bands_get_a_notice_until_they_are_named(detect, tmp_path):
    values = samples.sea()[..., [2, 1, 0, 0]].astype("uint16")
    path = samples.write_scene(tmp_path / "a.tif", values, **samples.UTM)
    assert "does not say which bands" in detect(path)[1]
    features, messages = detect(path, "--bands", "3,2,1")
    assert len(features) == 2 and "bands" not in messages
    for bands, message in [("5,2,1", "no band 5"), ("red", "Give the numbers")]:
        with pytest.raises(CommandError, match=message):
            detect(path, "--bands", bands)
