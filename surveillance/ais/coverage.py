"""Whether AIS data would have shown a transponder at a place and time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from surveillance import earth
from surveillance.ais.tracks import points_of, vessel_and_time

# A receiver that hears one ship hears those this near to it.
REACH_M = 15_000
REACH_S = 600
# A ship at anchor reports every three minutes, and not to the second.
SLOWEST_REPORTS_S = 200
FEW_VESSELS = 10

OTHER_TIME = "No AIS data is from within an hour of the scene. Both times must be in UTC."
OTHER_AREA = "The AIS data of that time is of another area."
NOTHING_HEARD = f"The AIS data has no report here within {REACH_S // 60} minutes of the scene."
OUT_OF_REACH = f"No vessel was heard within {REACH_M // 1000} km, so no receiver may be in range."
TOO_SHORT = "The AIS recording is too short to have heard every vessel."


def extent_of(reports: np.ndarray) -> earth.Box:
    """The area that a file covers at most.

    Files are often cut to a box, and the more vessels one has, the nearer its outermost reports
    lie to the cut.
    """
    vessels = len(np.unique(reports["mmsi"]))
    box = earth.box_around(reports["longitude"], reports["latitude"])
    return earth.widened(box, REACH_M * min(1, FEW_VESSELS / vessels))


class Coverage(NamedTuple):
    """How many vessels were heard near a place then. If none, `gap` says why, as a sentence."""

    heard: int = 0
    gap: str = ""


def coverage_at(
    reports: np.ndarray, extents: Sequence[earth.Box], moment: float, places: np.ndarray
) -> list[Coverage]:
    """For each (longitude, latitude). `extents` are those of the files with data from that time."""
    if not extents:
        return [Coverage(gap=OTHER_TIME)] * len(places)
    inside = np.any([earth.within(extent, *places.T) for extent in extents], axis=0)
    reports = reports[np.abs(reports["time"] - moment) <= REACH_S]
    if not len(reports) or _is_too_short(reports):
        gap = TOO_SHORT if len(reports) else NOTHING_HEARD
        return [Coverage(gap=gap if is_inside else OTHER_AREA) for is_inside in inside]
    # A vessel counts once in each square kilometre or so that it passed.
    squares = np.column_stack(
        [reports["mmsi"], reports["longitude"] * 100, reports["latitude"] * 100]
    )
    reports = reports[np.unique(squares.astype(int), axis=0, return_index=True)[1]]
    tree = KDTree(points_of(reports))
    found = [Coverage(gap=OTHER_AREA)] * len(places)
    for index in np.flatnonzero(inside):
        near = tree.query_ball_point(earth.in_space(*places[index]), REACH_M)
        heard = len(np.unique(reports["mmsi"][near]))
        found[index] = Coverage(heard) if heard else Coverage(gap=OUT_OF_REACH)
    return found


def _is_too_short(reports: np.ndarray) -> bool:
    """A brief recording that heard most vessels only once has missed many altogether.

    A snapshot, in which the reports have one time, is taken to be complete.
    """
    # Two receivers, or two files, may hold the same report.
    reports = reports[np.unique(vessel_and_time(reports), return_index=True)[1]]
    _, counts = np.unique(reports["mmsi"], return_counts=True)
    # Files are only roughly in order of time, so one that is cut short has some late reports.
    first, last = np.percentile(reports["time"], [10, 90])
    is_brief = 0 < last - first < SLOWEST_REPORTS_S
    return bool(is_brief and len(counts) > FEW_VESSELS and np.mean(counts == 1) > 0.5)
