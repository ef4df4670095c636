"""Candidate regions for the CNN: ship-sized things in the water, and the water's edge."""

from collections.abc import Iterator

import cv2
import numpy as np

from vision.satellite.water import CELL, Segmentation

# In cells. Smooth patches below the least area are roofs and car parks.
LEAST_WATER_AREA = 60
LEAST_SHIP_AREA = 3
REACH_FROM_WATER = 5
# In grey levels: by how much a hull differs at least from the water round it.
LEAST_CONTRAST = 10

BLOCK = 16  # pixels; regions are made of whole blocks
CONTEXT = 3  # blocks that the CNN sees round a region
CALL_COST = 60  # what one more call of the CNN costs, in blocks
MOST_BLOCKS = 3600  # in one region, which bounds the memory of a call

Region = tuple[int, int, int, int]  # x0, y0, x1, y1


def candidate_cells(segmentation: Segmentation) -> np.ndarray:
    colours, water, has_data = segmentation
    sea = _blobs_of_at_least(water, LEAST_WATER_AREA)
    near_sea = cv2.dilate(sea.astype(np.uint8), np.ones((2 * REACH_FROM_WATER + 1,) * 2, np.uint8))
    # A dull hull can fall in a water cluster, but it still differs from its surroundings.
    red, green, blue = cv2.split(cv2.absdiff(colours, _surroundings(colours)))
    stands_out = cv2.max(cv2.max(red, green), blue) >= LEAST_CONTRAST
    inland = cv2.blur(sea.astype(np.uint8) * 255, (15, 15)) < 128
    things = _blobs_of_at_least(stands_out & ~inland, LEAST_SHIP_AREA) | (inland & ~sea & has_data)
    return things & (near_sea > 0)


def regions(cells: np.ndarray) -> list[Region]:
    """Rectangles, in pixels, that cover the candidate cells and little else."""
    step = BLOCK // CELL
    blocks = cv2.dilate(cells.astype(np.uint8), np.ones((step, step), np.uint8), anchor=(0, 0))
    return [
        (x0 * BLOCK, y0 * BLOCK, x1 * BLOCK, y1 * BLOCK)
        for x0, y0, x1, y1 in _cover(blocks[::step, ::step] > 0, 0, 0)[1]
    ]


def _surroundings(colours: np.ndarray) -> np.ndarray:
    """The median colour over 80 pixels, of which even the largest hull fills under half."""
    coarse = cv2.resize(colours, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.medianBlur(coarse, 5), colours.shape[1::-1])


def _blobs_of_at_least(mask: np.ndarray, area: int) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    keep = stats[:, cv2.CC_STAT_AREA] >= area
    keep[0] = False
    return keep[labels]


def _cover(blocks: np.ndarray, left: int, top: int) -> tuple[int, list[Region]]:
    """Cut in two where that saves most, again and again; keep the cuts that paid in the end."""
    x, y, width, height = cv2.boundingRect(blocks.astype(np.uint8))
    if not width:
        return 0, []
    blocks, left, top = blocks[y : y + height, x : x + width], left + x, top + y
    whole = int(_cost(width, height)), [(left, top, left + width, top + height)]
    fits = width * height <= MOST_BLOCKS
    if fits and (whole[0] <= 2 * _cost(2, 2) or blocks.mean() > 0.6):
        return whole
    _, is_vertical, at = min(_cuts(blocks))
    if is_vertical:
        first, second = _cover(blocks[:, :at], left, top), _cover(blocks[:, at:], left + at, top)
    else:
        first, second = _cover(blocks[:at], left, top), _cover(blocks[at:], left, top + at)
    halves = first[0] + second[0], first[1] + second[1]
    return min(whole, halves) if fits else halves


def _cuts(blocks: np.ndarray) -> Iterator[tuple[float, bool, int]]:
    """The cheapest cut in each direction, with a lean to the middle that bounds the depth."""
    for is_vertical, rows in ((False, blocks), (True, blocks.T)):
        if len(rows) > 1:
            costs = _costs_of_first(rows)[:-1] + _costs_of_first(rows[::-1])[-2::-1]
            costs = costs * (1 + 0.15 * np.linspace(-1, 1, len(costs)) ** 2)
            yield costs.min(), is_vertical, int(costs.argmin()) + 1


def _costs_of_first(rows: np.ndarray) -> np.ndarray:
    """The cost of the rectangle round the first 1, 2, ... rows. The first row is not empty."""
    width = rows.shape[1]
    used = rows.any(axis=1)
    left = np.minimum.accumulate(np.where(used, rows.argmax(axis=1), width))
    right = np.maximum.accumulate(np.where(used, width - rows[:, ::-1].argmax(axis=1), 0))
    return _cost(right - left, np.maximum.accumulate(used * np.arange(1, len(rows) + 1)))


def _cost(width: np.ndarray | int, height: np.ndarray | int) -> np.ndarray:
    return np.multiply(width + 2 * CONTEXT, height + 2 * CONTEXT) + CALL_COST
