"""Relevance feedback: move a query towards liked images, and away from disliked ones."""

from collections.abc import Sequence

import numpy as np

from learning.index.exact import QueryVector

LIKE_WEIGHT, UNLIKE_WEIGHT = 1.0, 0.5
TYPICAL_RESULTS = 5


def towards(query: QueryVector, liked: Sequence[QueryVector]) -> QueryVector:
    """Rocchio's rule: the query plus the mean of the liked images."""
    return query.plus(_mean(liked), LIKE_WEIGHT) if liked else query


def away_from(
    query: QueryVector, disliked: Sequence[QueryVector], best: Sequence[QueryVector], scale: float
) -> QueryVector:
    """The query less what sets the disliked images apart from its own best results.

    A disliked result is mostly like the other results. Subtracting all of it, as Rocchio's rule
    does, subtracts the query too, and images of an unrelated type come first.
    """
    difference = _mean(disliked).plus(_mean(best), -1)
    difference.pop("type", None)  # `with_less_of_types` sees to that space.
    return query.plus(difference, -UNLIKE_WEIGHT * scale)


def with_less_of_types(query: QueryVector, disliked: np.ndarray, best: np.ndarray) -> QueryVector:
    """The query with less weight on the types that the disliked images have and its best lack.

    Both arrays are images x outcomes. Those types stay more wanted than unwanted ones.
    """
    if "type" not in query:
        return query
    excess = (disliked.mean(axis=0) - best.mean(axis=0)).clip(min=0)
    lessened = UNLIKE_WEIGHT * excess * query["type"].clip(min=0)
    return query.plus(QueryVector(type=lessened), -1)


def _mean(queries: Sequence[QueryVector]) -> QueryVector:
    return QueryVector({name: np.mean([q[name] for q in queries], axis=0) for name in queries[0]})
