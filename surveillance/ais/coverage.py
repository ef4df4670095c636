"""Whether AIS data would have shown a transponder at a place and time."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from surveillance import earth

# A receiver that hears one ship hears those this near to it.
REACH_M = 15_000
REACH_S = 600
# A ship at anchor reports every three minutes, and not to the second.
SLOWEST_REPORTS_S = 200
FEW_VESSELS = 10


def extent_of(reports: np.ndarray) -> earth.Box:
    """The area that a file covers at most.

    Files are often cut to a box, and the more vessels one has, the nearer its outermost reports
    lie to the cut.
    """
    vessels = len(np.unique(reports["mmsi"]))
    box = earth.box_around(reports["longitude"], reports["latitude"])
    return earth.widened(box, REACH_M * min(1, FEW_VESSELS / vessels))


def vessels_heard(
    reports: np.ndarray, extents: Sequence[earth.Box], moment: float, places: np.ndarray
) -> np.ndarray:
    """For each (longitude, latitude), the vessels heard near it then; 0 where it is not covered."""
    reports = reports[np.abs(reports["time"] - moment) <= REACH_S]
    heard = np.zeros(len(places), int)
    if not len(reports) or _is_too_short(reports):
        return heard
    # A vessel counts once in each square kilometre or so that it passed.
    squares = np.column_stack(
        [reports["mmsi"], reports["longitude"] * 100, reports["latitude"] * 100]
    )
    reports = reports[np.unique(squares.astype(int), axis=0, return_index=True)[1]]
    tree = KDTree(earth.in_space(reports["longitude"], reports["latitude"]))
    inside = np.zeros(len(places), bool)
    for extent in extents:
        inside |= earth.within(extent, *places.T)
    for index in np.flatnonzero(inside):
        near = tree.query_ball_point(earth.in_space(*places[index]), REACH_M)
        heard[index] = len(np.unique(reports["mmsi"][near]))
    return heard


def _is_too_short(reports: np.ndarray) -> bool:
    """A brief recording that heard most vessels only once has missed many altogether.

    A snapshot, in which the reports have one time, is taken to be complete.
    """
    _, counts = np.unique(reports["mmsi"], return_counts=True)
    # Files are only roughly in order of time, so one that is cut short has some late reports.
    first, last = np.percentile(reports["time"], [10, 90])
    is_brief = 0 < last - first < SLOWEST_REPORTS_S
    return bool(is_brief and len(counts) > FEW_VESSELS and np.mean(counts == 1) > 0.5)
