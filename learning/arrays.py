"""Small operations on arrays that NumPy and SciPy lack."""

import numpy as np


def shares(weights: np.ndarray) -> np.ndarray:
    """Scaled to sum to one along the last axis. Zeros stay zeros."""
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def take_or(array: np.ndarray, rows: np.ndarray, missing: int = 0) -> np.ndarray:
    """Those rows of the array, with `missing` wherever a row is -1."""
    taken = np.full((len(rows), *array.shape[1:]), missing, array.dtype)
    taken[rows >= 0] = array[rows[rows >= 0]]
    return taken
