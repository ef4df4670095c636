"""Relevance feedback: move a probe towards liked images, and away from disliked ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from learning.index.exact import SPACES, QueryVector

LIKE_WEIGHT, UNLIKE_WEIGHT = 1.0, 0.5
TYPICAL_RESULTS = 5


def towards(probe: QueryVector, liked: Sequence[QueryVector]) -> QueryVector:
    """Rocchio's rule: the probe plus the mean of the liked images."""
    return probe.plus(_mean(liked), LIKE_WEIGHT) if liked else probe


def away_from(
    probe: QueryVector, disliked: Sequence[QueryVector], best: Sequence[QueryVector], scale: float
) -> QueryVector:
    """The probe less what sets the disliked images apart from its own best results.

    A disliked result is mostly like the other results. Subtracting all of it, as Rocchio's rule
    does, subtracts the query too, and images of an unrelated type come first.
    """
    difference = _mean(disliked).plus(_mean(best), -1).weighted(1, 1, 0)
    return probe.plus(difference, -UNLIKE_WEIGHT * scale)


def with_less_of_types(probe: QueryVector, disliked: np.ndarray, best: np.ndarray) -> QueryVector:
    """The probe with less wish for the types that the disliked images have and its best lack.

    Both arrays are images x outcomes. Those types stay more wanted than unwanted ones.
    """
    excess = (disliked.mean(axis=0) - best.mean(axis=0)).clip(min=0)
    return replace(probe, type=probe.type - UNLIKE_WEIGHT * excess * probe.type.clip(min=0))


def _mean(probes: Sequence[QueryVector]) -> QueryVector:
    return QueryVector(
        *(np.mean([getattr(each, space) for each in probes], axis=0) for space in SPACES)
    )
