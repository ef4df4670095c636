"""Pair the ships in a scene with AIS tracks, one to one, and say which are dark."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from surveillance import earth
from surveillance.ais.coverage import coverage_at
from surveillance.ais.recording import Particulars, Traffic
from surveillance.ais.tracks import Fixes, fixes_at

# Standard deviations: of a ship's position in a scene, until pairs have shown better; and, as a
# share of the length, of the antenna's place on the ship.
SCENE_ERROR_M, ANTENNA_SHARE = 60, 0.2
ENOUGH_PAIRS = 8
GATE = 4
# Costs are negative log likelihoods. A pair that costs more than this is not made.
UNMATCHED_COST = 11.0
# From this speed on, the detector may count so much of a vessel's wake into its length.
WAKE_KNOTS, WAKE_M = 10, 100
NO_TRACKS = "The AIS reports are too far from the scene's time to place any vessel."


@dataclass(frozen=True)
class Match:
    """`dark` is None where the AIS data does not cover the ship's place and time.

    The evidence then has the reason, as `coverage_gap`.
    """

    dark: bool | None = None
    mmsi: int | None = None
    vessel: Particulars = field(default_factory=Particulars)
    evidence: dict[str, Any] = field(default_factory=dict)


def match_ships(ships: np.ndarray, moment: float, traffic: Traffic) -> list[Match]:
    """`ships` has rows of longitude, latitude and length in metres."""
    if not len(ships):
        return []
    fixes = fixes_at(traffic.reports, moment)
    coverage = coverage_at(traffic.reports, traffic.extents, moment, ships[:, :2])
    if not len(fixes.mmsi):
        return [Match(evidence={"coverage_gap": gap or NO_TRACKS}) for _, gap in coverage]
    points = earth.in_space(ships[:, 0], ships[:, 1])
    vessels = [traffic.vessels.get(mmsi, Particulars()) for mmsi in fixes.mmsi.tolist()]
    stated = np.array([vessel.length_m for vessel in vessels], float)
    pairs = _assign(points, ships[:, 2], fixes, stated, SCENE_ERROR_M)
    if len(pairs) >= ENOUGH_PAIRS:
        # The pairs show how good this scene's positions are. A Rayleigh median is 1.18 sigma.
        misses = np.linalg.norm(points[list(pairs)] - fixes.points[list(pairs.values())], axis=1)
        error_m = float(np.clip(np.median(misses) / 1.18, 25, 150))
        pairs = _assign(points, ships[:, 2], fixes, stated, error_m)
    _, nearest = KDTree(fixes.points).query(points)
    matches = []
    for ship, point in enumerate(points):
        track = pairs.get(ship, nearest[ship])
        mmsi, distance = int(fixes.mmsi[track]), round(np.linalg.norm(point - fixes.points[track]))
        if ship in pairs:
            evidence = {"track_distance_m": distance, "report_age_s": round(fixes.age_s[track])}
            matches.append(Match(False, mmsi, vessels[track], evidence))
        elif coverage[ship].heard:
            evidence = {
                "vessels_heard_nearby": coverage[ship].heard,
                "nearest_track_mmsi": mmsi,
                "nearest_track_distance_m": distance,
            }
            matches.append(Match(True, evidence=evidence))
        else:
            matches.append(Match(evidence={"coverage_gap": coverage[ship].gap}))
    return matches


def _assign(
    points: np.ndarray, lengths: np.ndarray, fixes: Fixes, stated: np.ndarray, error_m: float
) -> dict[int, int]:
    """Ship -> track, at the least total cost."""
    size = np.where(stated > 0, stated, 100)
    spread = np.sqrt(error_m**2 + (ANTENNA_SHARE * size) ** 2 + fixes.spread_m**2)
    in_gate = KDTree(points).query_ball_point(fixes.points, GATE * spread)
    track = np.repeat(np.arange(len(in_gate)), [len(ships) for ships in in_gate])
    ship = np.concatenate(in_gate).astype(int)
    distance = np.linalg.norm(points[ship] - fixes.points[track], axis=1)
    # The logarithm makes a vague track a worse explanation than a sharp one.
    cost = (distance / spread[track]) ** 2 / 2 + 2 * np.log(spread[track] / error_m)
    cost += _length_cost(lengths[ship], stated[track], fixes.knots[track])
    # Each ship also has a column of its own, which stands for "no track".
    own = np.arange(len(points))
    costs = np.concatenate([cost, np.full(len(own), UNMATCHED_COST)]) + 1  # Zero is "no edge".
    graph = sparse.csr_array((costs, (np.r_[ship, own], np.r_[track, len(stated) + own])))
    rows, columns = min_weight_full_bipartite_matching(graph)
    return {row: column for row, column in zip(rows, columns, strict=True) if column < len(stated)}


def _length_cost(seen: np.ndarray, stated: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Cranes or cloud can hide much of a ship, and only a wake can add much to it."""
    cost = ((seen - stated) / (7 + 0.12 * stated)) ** 2 / 2
    is_partly_hidden = (0.4 * stated < seen) & (seen < stated)
    has_wake = (knots >= WAKE_KNOTS) & (stated < seen) & (seen < stated + WAKE_M)
    cost = np.where(is_partly_hidden | has_wake, np.minimum(cost, 5), cost)
    # Small craft seldom show in a scene at all, and it is mostly they that state no length.
    cost += np.clip((35 - stated) / 8, 0, 2.5)
    return np.where(stated > 0, cost, 3 + np.minimum(seen / 60, 2))
