"""Where and when tracks are inside an outline: at their reports, and on the legs between them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from shapely.affinity import translate

from surveillance.ais.tracks import FASTEST, places_of, points_of

# Over a longer gap, the straight line between two reports is no evidence of the way taken.
LONGEST_LEG_S = 200
LONGEST_LEG_M = LONGEST_LEG_S * FASTEST
# A shorter leg is the jitter of a moored vessel's receiver.
SHORTEST_LEG_M = 20
REPORTS_AROUND = 5


class Crossing(NamedTuple):
    """The part of a leg that lies inside. Times are interpolated, in seconds since 1970."""

    entered: float
    left: float
    place: list[float]
    ends_inside: bool  # Whether the leg's second report lies inside.


class Visit(NamedTuple):
    """One vessel's time inside the outline."""

    mmsi: int
    track: np.ndarray  # Its reports there, and a few before and after.
    inside: np.ndarray  # Its reports that lie inside during the period.
    crossings: Iterator[Crossing]  # In the order of time, and worked out lazily.


def visits(reports: np.ndarray, outline: shapely.Geometry, start: int, end: int) -> Iterator[Visit]:
    """The visits from `start` until just before `end`.

    `reports` are sorted by vessel and time, and reach a leg's length beyond the period. Crossings
    are the legs that add to what the period's reports show: those without such a report inside.
    """
    times, mmsi = reports["time"].astype(int), np.ascontiguousarray(reports["mmsi"])
    is_inside = shapely.intersects_xy(outline, *places_of(reports).T)
    is_counted = is_inside & (start <= times) & (times < end)
    is_wanted = _is_leg(reports) & ~is_counted[:-1] & ~is_counted[1:]
    is_wanted &= (start <= times[1:]) & (times[:-1] < end)
    starts = np.flatnonzero(is_wanted)
    legs, outline = _lines(reports[starts], reports[starts + 1], outline)
    meets = shapely.intersects(outline, legs)
    crossing_legs = dict(zip(starts[meets].tolist(), legs[meets], strict=True))

    def crossings(indexes: list[int]) -> Iterator[Crossing]:
        for index in indexes:
            leg, seconds = crossing_legs[index], times[index : index + 2]
            found = _crossing(leg, seconds, outline, bool(is_inside[index + 1]))
            if found and start <= found.left and found.entered < end:
                yield found

    hits = np.union1d(np.flatnonzero(is_counted), starts[meets])
    for own in np.split(hits, np.flatnonzero(np.diff(mmsi[hits])) + 1) if len(hits) else []:
        around = reports[max(own[0] - REPORTS_AROUND, 0) : own[-1] + REPORTS_AROUND + 1]
        yield Visit(
            int(mmsi[own[0]]),
            around[around["mmsi"] == mmsi[own[0]]],
            reports[own[is_counted[own]]],
            crossings(own[~is_counted[own]].tolist()),
        )


def _is_leg(reports: np.ndarray) -> np.ndarray:
    """For each report but the last, whether its vessel is taken to sail straight to the next."""
    gaps = np.diff(reports["time"].astype(int))
    lengths = np.linalg.norm(np.diff(points_of(reports), axis=0), axis=1)
    is_possible = (lengths > SHORTEST_LEG_M) & (lengths <= gaps * FASTEST)
    return (np.diff(reports["mmsi"]) == 0) & (gaps <= LONGEST_LEG_S) & is_possible


def _lines(
    starts: np.ndarray, ends: np.ndarray, outline: shapely.Geometry
) -> tuple[np.ndarray, shapely.Geometry]:
    """The legs between these reports as lines, and the outline to lay them over.

    A leg over the antimeridian runs on past 180 degrees, into a copy of the outline.
    """
    points = np.stack([places_of(starts), places_of(ends)], axis=1)
    turns = np.round((starts["longitude"] - ends["longitude"]) / 360)
    points[:, 1, 0] += 360 * turns
    if turns.any():
        outline = shapely.union_all([translate(outline, shift) for shift in (-360, 0, 360)])
        shapely.prepare(outline)
    return np.asarray(shapely.linestrings(points)), outline


def _crossing(
    leg: shapely.LineString, seconds: np.ndarray, outline: shapely.Geometry, ends_inside: bool
) -> Crossing | None:
    if (part := leg & outline).is_empty:  # Rounding can lose a leg that only touches.
        return None
    corners = shapely.points(shapely.get_coordinates(part))
    shares = shapely.line_locate_point(leg, corners, normalized=True)
    entered, left = np.interp([shares.min(), shares.max()], [0, 1], seconds)
    point = part.representative_point()
    return Crossing(entered, left, [point.x - 360 * round(point.x / 360), point.y], ends_inside)
