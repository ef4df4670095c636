"""From the CNN's cells to ships: average the cells that agree, then non-maximum suppression."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vision.satellite import network as cnn
from vision.satellite.hull import Hull

LEAST_SCORE = 0.08
# Ships moored side by side touch, and their rectangles overlap a little.
MOST_OVERLAP = 0.25


class ScoredHull(NamedTuple):
    hull: Hull
    confidence: float

    def moved(self, affine: np.ndarray) -> "ScoredHull":
        return ScoredHull(self.hull.moved(affine), self.confidence)


def read_hulls(output: np.ndarray) -> list[ScoredHull]:
    """The ships in one output: each the mean of the cells that point into a surest cell's hull."""
    rows, columns = np.nonzero(output[cnn.AMIDSHIPS] > np.log(LEAST_SCORE / (1 - LEAST_SCORE)))
    cells = output[:, rows, columns].astype(float)
    scores = 1 / (1 + np.exp(-cells[cnn.AMIDSHIPS]))
    hulls = np.column_stack(
        [
            (columns + 0.5) * cnn.STRIDE + cells[cnn.DX] * cnn.OFFSET_UNIT,
            (rows + 0.5) * cnn.STRIDE + cells[cnn.DY] * cnn.OFFSET_UNIT,
            np.exp(cells[cnn.LOG_LENGTH]) * cnn.LENGTH_UNIT,
            np.exp(cells[cnn.LOG_WIDTH]) * cnn.WIDTH_UNIT,
            np.arctan2(cells[cnn.SIN], cells[cnn.COS]) / 2,
        ]
    )
    left = np.argsort(-scores, kind="stable")
    ships = []
    while len(left):
        surest = Hull(*hulls[left[0]])
        agree = surest.holds(hulls[left, :2], along=0.3)
        members, left = left[agree], left[~agree]
        # A long ship has many cells amidships, and must win several of them.
        needed = int(min(max(surest.length // 16, 1), 4))
        confidence = float(scores[members[:needed]].sum() / needed)
        if confidence >= LEAST_SCORE:
            ships.append(ScoredHull(mean_hull(hulls[members], scores[members]), confidence))
    return ships


def mean_hull(hulls: Sequence[Hull] | np.ndarray, scores: Sequence[float] | np.ndarray) -> Hull:
    table, weights = np.asarray(hulls), np.square(scores)
    x, y, length, width = (weights @ table[:, :4] / weights.sum()).tolist()
    # An axis has no direction, so it is the doubled angle that can be averaged.
    return Hull(x, y, length, width, float(np.angle(weights @ np.exp(2j * table[:, 4])) / 2))


def without_overlaps(ships: Iterable[ScoredHull]) -> list[ScoredHull]:
    """Surest first, less each one that overlaps a surer one."""
    ranked = sorted(ships, key=lambda ship: -ship.confidence)
    hulls = np.array([ship.hull for ship in ranked]).reshape(-1, 5)
    kept = np.ones(len(hulls), bool)
    for index, (hull, _) in enumerate(ranked):
        gaps = np.abs(hulls[:index, :2] - hull[:2]).max(axis=1)
        near = np.flatnonzero(kept[:index] & (2 * gaps < hulls[:index, 2] + hull.length))
        kept[index] = not any(hull.overlap(ranked[other].hull) > MOST_OVERLAP for other in near)
    return [ship for ship, keep in zip(ranked, kept, strict=True) if keep]
