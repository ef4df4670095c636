import cv2
import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from safetensors import safe_open

from tests.surveillance.samples import FIRST, SHIPS, UTM, sea, write_scene
from vision.satellite import detector
from vision.satellite.candidates import candidate_cells, regions
from vision.satellite.hull import Hull
from vision.satellite.network import WEIGHTS, load_network
from vision.satellite.open_water import with_chip_opinion
from vision.satellite.scene import open_scene
from vision.satellite.scored_hulls import MOST_OVERLAP, ScoredHull, without_overlaps
from vision.satellite.water import CELL, segment

seeded = settings(derandomize=True, deadline=None, max_examples=40)
hulls = st.builds(
    Hull, *(st.floats(*span) for span in ((0, 99), (0, 99), (20, 90), (3, 15), (-3, 3)))
)


def detect(path, resolution=3):
    with open_scene(path, resolution) as scene:
        return sorted(detector.find_ships(scene), key=lambda ship: ship.pixel_box)


def assert_are_the_drawn_ships(found, zoom=(1, 1)):
    assert len(found) == len(SHIPS)
    for ship, (x, y, length, beam, axis) in zip(found, SHIPS, strict=True):
        assert np.mean(ship.corners, axis=0) / zoom == pytest.approx((x, y), abs=4)
        assert ship.length_m == pytest.approx(3 * length, rel=0.15)
        assert ship.width_m == pytest.approx(3 * beam, rel=0.5)
        assert ship.axis_deg == pytest.approx(axis, abs=5)


@pytest.mark.parametrize(
    "pixels",
    [sea(), sea(water=(150, 125, 90)), (sea() * 0.35 + 130).astype(np.uint8)],
    ids=["green", "brown", "hazy"],
)
def test_ships_are_found_and_measured_in_any_water(tmp_path, pixels):
    found = detect(write_scene(tmp_path / "a.tif", pixels))
    assert_are_the_drawn_ships(found)
    assert found[0].longitude is None


@pytest.mark.parametrize("resolution", [0.75, 5, 10])
def test_other_resolutions_give_the_same_ships(tmp_path, resolution):
    zoom = 3 / resolution
    pixels = cv2.resize(sea(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    assert_are_the_drawn_ships(detect(write_scene(tmp_path / "a.tif", pixels), resolution), zoom)


def test_sixteen_bits_in_utm_give_places_on_the_earth(tmp_path):
    found = detect(write_scene(tmp_path / "a.tif", sea().astype(np.uint16) * 15, **UTM), None)
    assert_are_the_drawn_ships(found)
    assert (found[0].longitude, found[0].latitude) == pytest.approx(FIRST, abs=1e-4)


def test_pixels_in_degrees_that_are_not_square_on_the_ground(tmp_path):
    degree = 3 / 111_400
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(degree, 0, 5, 0, -degree, 60)}
    path = write_scene(tmp_path / "a.tif", cv2.resize(sea(), None, fx=2, fy=1), **place)
    assert_are_the_drawn_ships(detect(path, None), (2, 1))


def test_a_ship_on_the_border_of_windows_is_found_once(tmp_path, monkeypatch):
    monkeypatch.setattr(detector, "WINDOW", 150)
    assert_are_the_drawn_ships(detect(write_scene(tmp_path / "a.tif")))


@pytest.mark.parametrize(
    "pixels",
    [sea([]), np.zeros((99, 99, 3), np.uint16), sea([], (1, 1)), sea([], (300, 5))],
    ids=["sea", "blank", "dot", "strip"],
)
def test_an_empty_scene_has_no_ships(tmp_path, pixels):
    assert detect(write_scene(tmp_path / "a.tif", pixels)) == []


def test_the_network_sees_ships_and_shores_but_not_open_water_inland_or_blanks():
    pixels = sea(size=(960, 416))
    pixels[:, 560:] = (
        np.random.default_rng(0).integers(40, 220, (52, 50, 1)).repeat(8, 0).repeat(8, 1)
    )
    pixels[320:, :200] = 0
    segmentation = segment(pixels)
    cells = candidate_cells(segmentation)

    def at(mask, x, y):
        return mask[y // CELL, x // CELL]

    assert at(segmentation.water, 300, 60) and not at(segmentation.water, 50, 380)
    assert at(cells, 150, 120) and at(cells, 562, 200)
    assert not at(cells, 300, 60) and not at(cells, 800, 200) and not at(cells, 50, 400)


@seeded
@given(arrays(bool, (96, 160), fill=st.just(False)))
def test_regions_cover_every_candidate_once(cells):
    covers = np.zeros(cells.shape, int)
    for x0, y0, x1, y1 in np.array(regions(cells), int).reshape(-1, 4) // CELL:
        covers[y0:y1, x0:x1] += 1
    assert (covers[cells] == 1).all()


def test_no_region_is_too_large_for_memory():
    areas = [(x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in regions(np.ones((560, 560), bool))]
    assert sum(areas) == 2240**2 and max(areas) < 1_000_000


@seeded
@given(st.lists(st.builds(ScoredHull, hulls, st.floats(0, 1)), min_size=1, max_size=12))
def test_merging_keeps_the_surest_and_leaves_no_overlaps(sightings):
    kept = without_overlaps(sightings)
    assert kept[0].confidence == max(sighting.confidence for sighting in sightings)
    for index, (hull, _) in enumerate(kept):
        assert all(hull.overlap(surer.hull) <= MOST_OVERLAP for surer in kept[:index])


@seeded
@given(hulls, st.floats(0, 360), st.floats(0.5, 2))
def test_a_moved_hull_has_the_moved_corners(hull, turn, zoom):
    affine = cv2.getRotationMatrix2D((7, 3), turn, zoom)
    expected = hull.corners() @ affine[:, :2].T + affine[:, 2]
    assert hull.moved(affine).corners() == pytest.approx(expected, abs=1e-6)


def test_the_chip_output_has_a_say_in_open_water_only():
    network, doubtful = load_network(), ScoredHull(Hull(150, 120, 70, 11, np.radians(-60)), 0.5)
    at_berth = sea()
    at_berth[:, 150:] = 200
    scores = [with_chip_opinion(network, p, doubtful)[1] for p in (sea([]), at_berth, sea())]
    assert scores[0] < 0.4 and scores[1] == 0.5 and scores[2] > 0.7


def test_the_weights_are_small_and_carry_their_credit():
    assert WEIGHTS.stat().st_size < 3_000_000
    with safe_open(WEIGHTS, "numpy") as file:
        assert "ShipsNet" in file.metadata()["credit"]


def test_ships_are_found_at_berth_and_at_anchor_in_a_real_scene(shared):
    found = detect(shared / "satellite/shipsnet/scenes/scene_3.jpg")
    for place in [(995, 557), (994, 652), (632, 232), (192, 1097), (752, 1202)]:
        assert any(np.hypot(*(np.mean(s.corners, axis=0) - place)) < 12 for s in found), place
