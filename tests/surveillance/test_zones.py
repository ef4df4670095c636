import json
from contextlib import suppress
from datetime import date

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import InputError
from surveillance.models import Rule, Zone
from surveillance.zones.index import ZoneIndex
from surveillance.zones.outlines import read_outline
from surveillance.zones.reading import read_zones
from tests.surveillance.samples import named, square, zone, zone_file

HERE = (10, 50)
BAY = zone(square(HERE), name="Bay")


def outline(*rings):
    return read_outline({"type": "Polygon", "coordinates": rings})


def test_holes_and_several_parts_are_kept(db):
    parts = [[square(HERE, 2), square(HERE, 1)], [square((20, 50))]]
    feature = BAY | {"geometry": {"type": "MultiPolygon", "coordinates": parts}}
    index = ZoneIndex(read_zones(zone_file(feature)))
    assert index.zones_at([(11.5, 50), HERE, (20, 50), (15, 50)]) == [[0], [], [0], []]


@pytest.mark.parametrize(
    "longitudes", [(179, -179), (179, 181), (-181, -179), (179, 180, -180, -179)]
)
def test_a_zone_across_the_antimeridian_takes_the_short_way(longitudes):
    ring = [(x, 0) for x in longitudes] + [(x, 1) for x in reversed(longitudes)]
    area = outline(ring, [(-179.9, 0.4), (179.9, 0.4), (179.9, 0.6), (-179.9, 0.6)])
    inside = shapely.intersects_xy(area, [179.5, -179.5, 0, 179.95, -179.95], 0.5)
    assert inside.tolist() == [True, True, False, False, False]


def test_a_band_round_the_globe_goes_the_long_way():
    assert outline([(-180, -90), (180, -90), (180, -60), (-180, -60)]).area == 360 * 30


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(st.integers(-180, 180), st.integers(-90, 90)), max_size=8))
def test_any_ring_gives_a_valid_area_on_the_globe_or_a_message(ring):
    with suppress(InputError):
        area = outline(ring)
        assert area.is_valid and area.area > 0 and -180 <= area.bounds[0] < area.bounds[2] <= 180


def test_an_older_file_in_a_projection_is_turned_into_degrees(db):
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}}
    ((new, _),) = read_zones(zone_file(zone(square((1_113_195, 0), 100)), crs=crs))
    assert new.box == pytest.approx((10, 0, 10, 0), abs=0.001)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (named("zones", "{"), "not JSON"),
        (named("zones", "[" * 100_000), "nested too deeply"),
        (zone_file(), "no zones"),
        (zone_file(BAY, zone(square((37, -122)))), "Feature 2: .* longitude, then latitude"),
        (zone_file(BAY | {"geometry": {"type": "Point", "coordinates": HERE}}), "no area"),
        (zone_file(zone([[1, "x"], None])), "not those of a polygon"),
        (zone_file(zone(square(HERE), forbidden="unicorn")), "No type is called 'unicorn'"),
        (zone_file(zone(square(HERE), forbidden="all", ends_on="May")), "not a date"),
    ],
)
def test_a_bad_file_is_refused_whole(api, admin, file, message):
    reply = api(admin).post("/api/v1/zones/", {"file": file})
    assert reply.status_code == 400 and not Zone.objects.exists()
    with pytest.raises(InputError, match=message):
        read_zones(file)


@pytest.mark.parametrize(
    ("forbidden", "slug", "is_broken"),
    [
        ("Tankers", "tanker", True),
        ("tanker", "gas-carrier", True),
        ("ferry, cargo ship", "tanker", True),
        ("tanker", "cargo-ship", False),
        ("tanker", None, False),
        ("all", None, True),
    ],
)
def test_a_rule_covers_its_type_and_those_below(db, forbidden, slug, is_broken):
    index = ZoneIndex(read_zones(zone_file(zone(square(HERE), forbidden=forbidden))))
    assert bool(index.broken_rule(0, slug, None)) == is_broken


def test_a_rule_with_dates_holds_on_both_of_them_and_not_on_an_unknown_day(db):
    dated = zone(square(HERE), forbidden="all", starts_on="2024-05-02", ends_on="2024-05-03")
    index = ZoneIndex(read_zones(zone_file(dated)))
    days = [*(date(2024, 5, day) for day in (1, 2, 3, 4)), None]
    assert [bool(index.broken_rule(0, None, d)) for d in days] == [False, True, True, False, False]


def test_the_export_imports_again_without_doubles(api, admin, post):
    post("zones", zone_file(zone(square(HERE), NAME="Bay\0", forbidden=["tanker", "all"])))
    exported = api(admin).get("/api/v1/zones/geojson/").getvalue()
    again = api(admin).post("/api/v1/zones/", json.loads(exported), format="json")
    assert (again.status_code, again.json()["added"]) == (200, 0)
    assert Zone.objects.get().name == "Bay"
    assert [str(rule) for rule in Rule.objects.all()] == ["No tanker", "No vessel"]


def test_a_renamed_zone_is_doubled_neither_by_its_export_nor_by_its_file(api, admin, post):
    url = f"/api/v1/zones/{post('zones', zone_file(BAY))['results'][0]['id']}/"
    api(admin).patch(url, {"name": "Cove"}, format="json")
    exported = named("zones", api(admin).get("/api/v1/zones/geojson/").getvalue())
    assert [post("zones", file)["added"] for file in (exported, zone_file(BAY))] == [0, 0]
    assert Zone.objects.get().name == "Cove"


def test_a_body_is_read_as_a_file_is(api, admin, monkeypatch):
    def send(text):
        return api(admin).post("/api/v1/zones/", text.encode(), content_type="application/json")

    assert send("\ufeff" + json.dumps(BAY)).status_code == 201
    assert "too deeply" in send("[" * 5000).json()["detail"]
    deep = json.dumps(BAY).replace('"Bay"', "[" * 600 + "]" * 600)
    assert "too deeply" in send(deep).json()["detail"]
    monkeypatch.setattr("surveillance.zones.reading.FILE_BYTES", 10)
    assert "larger than the limit" in send(json.dumps(BAY)).json()["detail"]


def test_an_admin_replaces_rules_and_an_analyst_only_reads_them(api, admin, analyst, post):
    url = f"/api/v1/zones/{post('zones', zone_file(BAY))['results'][0]['id']}/"
    rule = {"type": "ferry", "starts_on": "2024-01-01", "ends_on": None}

    def patch(user, *rules):
        return api(user).patch(url, {"rules": rules}, format="json").status_code

    assert (patch(analyst, rule), patch(admin, rule)) == (403, 200)
    assert patch(admin, rule | {"ends_on": "2023-01-01"}) == patch(admin, {}) == 400
    assert api(analyst).get(url).json()["rules"] == [rule]


def test_every_real_zone_is_read(db, shared):
    files = sorted((shared / "zones").iterdir())
    counts = [len(read_zones(named("zones", path.read_bytes()))) for path in files]
    assert counts == [155, 11, 8]
