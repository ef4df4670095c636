import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surveillance import earth
from surveillance.ais.coverage import extent_of
from surveillance.ais.matching import match_ships
from surveillance.ais.reading import read_ais
from surveillance.ais.recording import Traffic
from surveillance.ais.tracks import fixes_at
from tests.surveillance.samples import FIRST, NOON, TANKER, moved, noaa, track

A, B = 366_000_001, 366_000_002
seeded = settings(derandomize=True, deadline=None, max_examples=40)


def match(ships, *tracks):
    recording = read_ais(noaa(*tracks))
    traffic = Traffic(recording.reports, recording.vessels, [extent_of(recording.reports)])
    table = np.array([(*place, length) for place, length in ships])
    return [(m.mmsi, m.dark) for m in match_ships(table, NOON.timestamp(), traffic)]


@seeded
@given(
    st.tuples(st.sampled_from([-179.999, -60, 180]), st.floats(-80, 80)),
    st.integers(1, 25),
    st.integers(0, 359),
    st.sets(st.integers(-300, 300), min_size=1, max_size=4),
)
def test_a_steady_track_is_moved_to_where_the_vessel_was(place, knots, course, seconds):
    reports = read_ais(noaa(track(A, place, seconds, knots, course))).reports
    fixes = fixes_at(reports, NOON.timestamp())
    assert np.linalg.norm(fixes.points[0] - earth.in_space(*place)) < 40


def test_an_unmatched_ship_is_dark_only_where_ais_covers_it():
    near, far = moved(FIRST, 90, 2000), moved(FIRST, 90, 40_000)
    ships = [(FIRST, 200), (near, 200), (far, 200)]
    assert match(ships, TANKER) == [(A, False), (None, True), (None, None)]


def test_ais_from_another_time_makes_no_ship_dark():
    for seconds in ([-2400, -1800], [86_400]):
        assert match([(moved(FIRST, 0, 2000), 200)], track(A, FIRST, seconds)) == [(None, None)]


def test_a_ship_beyond_the_edge_of_a_file_cut_to_a_box_is_unknown():
    fleet = [track(A + n, moved(FIRST, 270, 50 * n)) for n in range(100)]
    assert match([(moved(FIRST, 90, 3000), 200)], *fleet) == [(None, None)]


def test_a_recording_of_seconds_makes_no_ship_dark():
    fleet = [track(A + n, moved(FIRST, 18 * n, 3000), [n]) for n in range(20)]
    assert match([(FIRST, 200)], *fleet) == [(None, None)]


def test_a_few_late_reports_do_not_make_a_brief_recording_whole():
    fleet = [track(A + n, moved(FIRST, 18 * n, 3000), [n]) for n in range(20)]
    assert match([(FIRST, 200)], *fleet, track(A, moved(FIRST, 0, 3000), [500])) == [(None, None)]


def test_a_recording_of_one_round_of_reports_makes_no_ship_dark():
    fleet = [track(A + n, moved(FIRST, 18 * n, 3000), [12 * n]) for n in range(20)]
    assert match([(FIRST, 200)], *fleet) == [(None, None)]


def test_one_track_explains_one_ship():
    assert match([(moved(FIRST, 90, 50), 210), (FIRST, 210)], TANKER) == [(None, True), (A, False)]


def test_length_tells_neighbours_apart_and_a_tug_does_not_hide_a_tanker():
    beside = moved(FIRST, 90, 40)
    tracks = track(A, beside, length=280), track(B, FIRST, length=90)
    assert match([(FIRST, 270), (beside, 95)], *tracks) == [(A, False), (B, False)]
    assert match([(FIRST, 250)], track(A, FIRST, type=52, length=30)) == [(None, True)]


@pytest.mark.parametrize(
    ("knots", "seen", "expected"),
    [(25, 110, (A, False)), (0, 110, (None, True)), (25, 250, (None, True))],
)
def test_a_fast_ferry_is_not_dark_for_the_wake_in_its_length(knots, seen, expected):
    assert match([(FIRST, seen)], track(A, FIRST, [-10, 10], knots, length=40)) == [expected]


@pytest.mark.parametrize(("age", "expected"), [(5, (None, True)), (300, (A, False))])
def test_an_older_report_reaches_further(age, expected):
    assert match([(moved(FIRST, 90, 500), 210)], track(A, FIRST, [-age], knots=12)) == [expected]


def test_a_jump_in_a_track_does_not_drag_the_vessel_along():
    elsewhere = track(A, moved(FIRST, 0, 500_000), [120])
    assert match([(FIRST, 210)], track(A, FIRST, [-60]), elsewhere) == [(A, False)]


@seeded
@given(st.lists(st.tuples(st.integers(0, 359), st.integers(0, 400)), min_size=2, max_size=12))
def test_no_track_is_used_twice(offsets):
    places = [moved(FIRST, *offset) for offset in offsets]
    tracks = [track(A + n, place) for n, place in enumerate(places[::2])]
    named = [mmsi for mmsi, _ in match([(place, 210) for place in places], *tracks) if mmsi]
    assert len(named) == len(set(named)) == len(tracks)
