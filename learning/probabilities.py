"""Sums in log space. SciPy has them too, but takes longer to import and to call."""

import numpy as np


def log_sum_exp(logits: np.ndarray) -> np.ndarray:
    """Along the last axis, which is kept."""
    peak = logits.max(axis=-1, keepdims=True)
    return peak + np.log(np.exp(logits - peak).sum(axis=-1, keepdims=True))


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - log_sum_exp(logits)


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(log_softmax(logits))


def shares(weights: np.ndarray) -> np.ndarray:
    """Scaled to sum to one along the last axis. Zeros stay zeros."""
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)
