"""Segment water by k-means on the colour of small cells."""

from typing import NamedTuple

import cv2
import numpy as np

CELL = 4
CLUSTERS = 8
SAMPLE = 3000
# Roughness is the spread of brightness among neighbouring cells, in grey levels.
ALWAYS_SMOOTH, NEVER_SMOOTH = 3.0, 12.0
ROUGHNESS_WEIGHT = 45


class Segmentation(NamedTuple):
    """One value a cell."""

    colours: np.ndarray
    water: np.ndarray
    has_data: np.ndarray


def segment(pixels: np.ndarray) -> Segmentation:
    """Cluster the cells of a picture whose sides are multiples of CELL.

    The paper takes two clusters and calls the darker one water, which fails under haze and on
    brown water. Here water is every cluster that is smooth, whatever its colour, so thin cloud
    and silt form water clusters of their own. Blank cells take no part.
    """
    size = (pixels.shape[1] // CELL, pixels.shape[0] // CELL)
    colours = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    has_data = (grey > 0) & (grey < 254)
    if has_data.sum() < CLUSTERS:
        return Segmentation(colours, np.zeros_like(has_data), has_data)
    level = grey.astype(np.float32)
    variance = cv2.blur(level**2, (3, 3)) - cv2.blur(level, (3, 3)) ** 2
    roughness = ROUGHNESS_WEIGHT * np.log(1 + np.sqrt(np.maximum(variance, 0)))
    features = cv2.merge([colours.astype(np.float32), roughness]).reshape(-1, 4)
    cells = np.flatnonzero(has_data)
    centres = _k_means(features[cells[np.random.default_rng(0).integers(len(cells), size=SAMPLE)]])
    spread = np.expm1(centres[:, 3] / ROUGHNESS_WEIGHT)
    is_smooth = spread <= np.clip(2 * spread.min(), ALWAYS_SMOOTH, NEVER_SMOOTH)
    nearness = centres @ features.T - (centres**2).sum(axis=1, keepdims=True) / 2
    to_water, to_land = (
        nearness[kind].max(axis=0, initial=-np.inf) for kind in (is_smooth, ~is_smooth)
    )
    # A dock or a lone pond may be too small for a cluster of its own.
    water = (to_water > to_land).reshape(grey.shape) | (variance < (ALWAYS_SMOOTH / 1.5) ** 2)
    return Segmentation(colours, water & has_data, has_data)


def _k_means(sample: np.ndarray) -> np.ndarray:
    """Centres, started from equal bands of roughness so that no chance is involved."""
    ranks = sample[:, 3].argsort().argsort()
    start = (ranks * CLUSTERS // len(sample)).astype(np.int32)[:, None]
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0)
    return cv2.kmeans(sample, CLUSTERS, start, stop, 1, cv2.KMEANS_USE_INITIAL_LABELS)[2]
