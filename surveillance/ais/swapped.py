"""Detect a table whose latitudes and longitudes are in each other's columns."""

import numpy as np

from surveillance import earth
from surveillance.ais.tracks import KNOT, by_vessel_and_time

# A file is swapped if this share of its positions is possible only the other way round.
IMPOSSIBLE_SHARE = 0.25
SAMPLE_REPORTS = 200_000
# Over such a leg, a vessel makes good about the speed and course that it reports.
LEAST_KNOTS, LEAST_GAP_S, MOST_GAP_S = 2, 10, 600
VELOCITY_TOLERANCE = 0.25


def is_swapped(reports: np.ndarray, possible: int, only_swapped: int) -> bool:
    """`possible` positions lie on the globe, and `only_swapped` ones would if they were swapped.

    Within 90 degrees of Greenwich both readings lie on the globe. The reported speeds and courses
    then decide, since they fit only the true tracks.
    """
    if only_swapped > (possible and max(1, IMPOSSIBLE_SHARE * (possible + only_swapped))):
        return True
    sample = reports[:SAMPLE_REPORTS]
    sample = sample[(sample["speed"] >= LEAST_KNOTS) & np.isfinite(sample["course"])]
    sample = by_vessel_and_time(sample[np.abs(sample["longitude"]) <= 90])
    gaps = np.diff(sample["time"].astype(int))
    is_leg = (np.diff(sample["mmsi"]) == 0) & (gaps >= LEAST_GAP_S) & (gaps <= MOST_GAP_S)
    starts, ends = sample[:-1][is_leg], sample[1:][is_leg]
    as_given = _fits(starts, ends, "longitude", "latitude")
    swapped = _fits(starts, ends, "latitude", "longitude")
    return bool(np.sum(swapped & ~as_given) > max(1, len(starts) / 2))


def _fits(starts: np.ndarray, ends: np.ndarray, east: str, north: str) -> np.ndarray:
    """For each leg, whether its first report's velocity leads to its end, with these columns."""
    metres = starts["speed"] * KNOT * (ends["time"] - starts["time"])
    heading = earth.heading_vectors(starts[east], starts[north], starts["course"])
    sailed = earth.in_space(ends[east], ends[north]) - earth.in_space(starts[east], starts[north])
    return np.linalg.norm(sailed - heading * metres[:, None], axis=1) < VELOCITY_TOLERANCE * metres
