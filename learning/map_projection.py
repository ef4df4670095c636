"""Images on a plane: an island for each type, placed by the LSA space and filled by appearance.

Images with one tag share one point of the LSA space, so a plain projection would pile them up.
"""

import numpy as np

from learning.pca import principal_axes

GAP = 0.04
PUSHES = 300


def project(groups: np.ndarray, lsa_vectors: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    """Images x 2, within the unit square."""
    if not len(groups):
        return np.zeros((0, 2))
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    radii = 0.5 * np.sqrt([len(rows) / len(groups) for rows in members])
    centres = _first_two_components(np.array([lsa_vectors[rows].mean(axis=0) for rows in members]))
    centres = _pushed_apart(0.3 * centres / (np.abs(centres).max() or 1), radii + GAP / 2)
    points = np.zeros((len(groups), 2))
    for rows, centre, radius in zip(members, centres, radii, strict=True):
        points[rows] = centre + radius * _over_a_disc(_first_two_components(embeddings[rows]))
    low, high = points.min(axis=0), points.max(axis=0)
    return 0.5 + (points - (low + high) / 2) / ((high - low).max() or 1)


def _first_two_components(vectors: np.ndarray) -> np.ndarray:
    mean, axes = principal_axes(vectors, 2)
    projected = (vectors - mean) @ axes
    return np.pad(projected, ((0, 0), (0, 2 - projected.shape[1])))


def _over_a_disc(points: np.ndarray) -> np.ndarray:
    """Keep each point's direction and its rank in distance, and spread the distances evenly."""
    ranks = np.linalg.norm(points, axis=1).argsort(kind="stable").argsort()
    angles = np.arctan2(points[:, 1], points[:, 0])
    return np.sqrt(ranks / len(points))[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _pushed_apart(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    centres = centres + np.random.default_rng(0).normal(0, 1e-3, centres.shape)
    for _ in range(PUSHES):
        apart = centres[:, None] - centres
        distances = np.linalg.norm(apart, axis=2)
        np.fill_diagonal(distances, np.inf)
        overlaps = (radii[:, None] + radii - distances).clip(min=0)
        if overlaps.max() < GAP / 10:
            break
        centres += (apart * (overlaps / distances)[..., None]).sum(axis=1) / 2
    return centres
