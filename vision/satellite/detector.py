"""Find the ships in a scene, one window at a time."""

import itertools
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from rasterio.windows import Window

from vision.satellite.candidates import BLOCK, candidate_cells, regions
from vision.satellite.detection import Detection
from vision.satellite.network import ShipNetwork, load_network
from vision.satellite.scene import SceneFile
from vision.satellite.scored_hulls import ScoredHull, without_overlaps
from vision.satellite.scoring import score
from vision.satellite.water import segment

LEAST_CONFIDENCE = 0.6
# In resized pixels. The overlap holds half of the longest ship, and what lies round it.
WINDOW, OVERLAP = 2048, 96


def find_ships(
    scene: SceneFile,
    least_confidence: float = LEAST_CONFIDENCE,
    progress: Callable[[int, int], object] = lambda done, total: None,
    network: ShipNetwork | None = None,
) -> list[Detection]:
    """The scene's ships, surest first."""
    zoom = np.array(scene.pixel_m) / working_resolution(scene.resolution_m)
    zoom[np.abs(zoom - 1) < 0.05] = 1  # So small a change would only blur.
    windows = list(itertools.product(_spans(scene.height, zoom[1]), _spans(scene.width, zoom[0])))
    hulls = []
    progress(0, len(windows))
    for done, (rows, columns) in enumerate(windows, start=1):
        start, own_start, own_end, end = np.array([columns, rows]).T
        size = np.maximum(((end - start) * zoom).round(), 1).astype(int)
        pixels = scene.read(Window(*start, *(end - start)), tuple(size.tolist()))
        to_scene = np.column_stack([np.diag((end - start) * zoom / size), start * zoom])
        for hull, confidence in find_in_picture(pixels, network or _shipped_network()):
            hull = hull.moved(to_scene)
            # Two windows may place one ship on either side of their border, so each takes a
            # little more than its own part, and the doubles go below.
            low, high = own_start * zoom - BLOCK, own_end * zoom + BLOCK
            if confidence >= least_confidence and np.all((low <= hull[:2]) & (hull[:2] < high)):
                hulls.append(ScoredHull(hull, confidence))
        progress(done, len(windows))
    return [Detection.measure(*found, scene, zoom) for found in without_overlaps(hulls)]


def find_in_picture(pixels: np.ndarray, network: ShipNetwork) -> list[ScoredHull]:
    """The ships in RGB pixels at the working resolution, doubtful ones included."""
    height, width = pixels.shape[:2]
    padded = cv2.copyMakeBorder(pixels, 0, -height % BLOCK, 0, -width % BLOCK, cv2.BORDER_REPLICATE)
    hulls = score(network, padded, regions(candidate_cells(segment(padded))))
    return [found for found in hulls if 0 <= found.hull.x < width and 0 <= found.hull.y < height]


def working_resolution(resolution_m: float) -> float:
    """The CNN knows ships of 13 to 135 pixels. Enlarging more than twice would add no detail."""
    return max(3.0, resolution_m / 2)


def _spans(length: int, zoom: float) -> list[tuple[int, int, int, int]]:
    """Along one side: where each window starts, where its own part lies, and where it ends."""
    count = int(np.ceil(length * zoom / WINDOW))
    borders = np.linspace(0, length, count + 1).round().astype(int).tolist()
    overlap = round(OVERLAP / zoom)
    return [
        (max(start - overlap, 0), start, end, min(end + overlap, length))
        for start, end in itertools.pairwise(borders)
    ]


@cache
def _shipped_network() -> ShipNetwork:
    return load_network()
