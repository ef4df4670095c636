"""Run the CNN over a picture's candidate regions, and over more views of each doubtful ship."""

from collections.abc import Iterable, Sequence
from itertools import product

import cv2
import numpy as np

from vision.satellite.batching import hulls_in
from vision.satellite.candidates import BLOCK, CONTEXT, Region
from vision.satellite.hull import Hull
from vision.satellite.network import ALIGN, ShipNetwork
from vision.satellite.open_water import with_chip_opinion
from vision.satellite.scored_hulls import ScoredHull, mean_hull, without_overlaps

# Long ships at berth often show better from farther off.
FIRST_ZOOMS = (1.0, 0.8)
REACH = 24  # How far outside its region the centre of a ship may lie.

# Rounds of further views, each (turn in degrees, zoom for a long ship, zoom for a short one).
VIEWS = (
    ((90, 1.0, 1.15), (180, 0.85, 1.0)),
    ((270, 1.0, 1.3), (45, 1.1, 1.0), (215, 0.7, 1.1)),
)
VIEW_SIDE = 144
LONG_SHIP = 36
# A ship whose mean score leaves this range needs no more views.
DOUBTFUL = (0.2, 0.93)


def score(network: ShipNetwork, pixels: np.ndarray, regions: Sequence[Region]) -> list[ScoredHull]:
    """The ships in the regions of a picture whose sides are multiples of BLOCK.

    A score is the mean over several views: a ship holds up, a chance likeness does not.
    """
    passes = _scan(network, pixels, regions)
    hulls = [hull for hull, _ in without_overlaps(found for scan in passes for found in scan)]
    seen = [[_same_ship(hull, scan) for scan in passes] for hull in hulls]
    for hull, views in zip(hulls, seen, strict=True):
        if hull.length < LONG_SHIP and views[0].confidence > views[1].confidence:
            del views[1]  # too small to count from afar
    doubtful = [views for views in seen if len(views) == 1 or _mean(views).confidence < DOUBTFUL[1]]
    for round_ in VIEWS:
        _add_views(network, pixels, doubtful, round_)
        doubtful = [v for v in doubtful if DOUBTFUL[0] < _mean(v).confidence < DOUBTFUL[1]]
    return without_overlaps(
        with_chip_opinion(network, pixels, found) if found.confidence < DOUBTFUL[1] else found
        for found in map(_mean, seen)
        if found.confidence > DOUBTFUL[0]
    )


def _scan(
    network: ShipNetwork, pixels: np.ndarray, regions: Sequence[Region]
) -> list[list[ScoredHull]]:
    """The ships found at each of the first zooms."""
    height, width = pixels.shape[:2]
    scans: list[list[ScoredHull]] = [[] for _ in FIRST_ZOOMS]
    crops, origins = [], []
    for (x0, y0, x1, y1), (zoom, scan) in product(regions, zip(FIRST_ZOOMS, scans, strict=True)):
        (left, across), (top, down) = _with_context(x0, x1, width), _with_context(y0, y1, height)
        size = [max(round(side * zoom / ALIGN), 1) * ALIGN for side in (across, down)]
        crops.append(cv2.resize(pixels[top : top + down, left : left + across], size))
        back = np.array([[across / size[0], 0, left], [0, down / size[1], top]])
        origins.append((scan, back, (x0 - REACH, y0 - REACH, x1 + REACH, y1 + REACH)))
    for found, (scan, back, (x0, y0, x1, y1)) in zip(
        hulls_in(network, crops), origins, strict=True
    ):
        moved = (ship.moved(back) for ship in found)
        scan += [s for s in moved if x0 < s.hull.x < x1 and y0 < s.hull.y < y1]
    return [without_overlaps(scan) for scan in scans]


def _with_context(start: int, end: int, limit: int) -> tuple[int, int]:
    """A crop's start and length, rounded up so that crops share shapes and so share a call."""
    length = min(-(-(end - start + 2 * CONTEXT * BLOCK) // 32) * 32, limit)
    return min(max(start - CONTEXT * BLOCK, 0), limit - length), length


def _add_views(
    network: ShipNetwork,
    pixels: np.ndarray,
    ships: list[list[ScoredHull]],
    views: Iterable[tuple[float, float, float]],
) -> None:
    """Append to each ship's list the hull that each of the given views finds."""
    crops, origins = [], []
    for estimates in ships:
        hull = _mean(estimates).hull
        for turn, long_zoom, short_zoom in views:
            zoom = long_zoom if hull.length >= LONG_SHIP else short_zoom
            affine = cv2.getRotationMatrix2D(hull[:2], turn, zoom)
            affine[:, 2] += np.subtract(VIEW_SIDE / 2, hull[:2])
            origins.append((estimates, hull, cv2.invertAffineTransform(affine)))
            affine[:, 2] += affine[:, :2] @ (0.5, 0.5) - 0.5  # OpenCV counts from pixel centres
            crops.append(cv2.warpAffine(pixels, affine, (VIEW_SIDE, VIEW_SIDE)))
    for found, (estimates, hull, back) in zip(hulls_in(network, crops), origins, strict=True):
        estimates.append(_same_ship(hull, [ship.moved(back) for ship in found]))


def _same_ship(hull: Hull, candidates: Iterable[ScoredHull]) -> ScoredHull:
    """The surest of the candidates that match the hull; else the hull with no confidence."""
    alike = (
        found
        for found in candidates
        if abs(found.hull.x - hull.x) + abs(found.hull.y - hull.y) < hull.length
        and 0.5 < found.hull.length / hull.length < 2
        and hull.overlap(found.hull) > 0.4
    )
    return max(alike, key=lambda found: found.confidence, default=ScoredHull(hull, 1e-6))


def _mean(estimates: Sequence[ScoredHull]) -> ScoredHull:
    hulls, scores = zip(*estimates, strict=True)
    return ScoredHull(mean_hull(hulls, scores), sum(scores) / len(scores))
