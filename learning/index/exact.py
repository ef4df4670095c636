"""Exact nearest neighbours. A score is a sum of inner products, one in each named space."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

EXACT_UP_TO = 20_000  # Rows. Reading them all then takes about as long as the rest of a request.
DECIMALS = 5  # Beyond these, equal rows differ only by the rounding of a matrix product.
# Where many rows are equal and must tie. A matrix product is quicker, but rounds by position.
TIED_SPACES = ("lsa",)

Ranking = tuple[np.ndarray, np.ndarray]  # Rows and their scores, best first.


def is_large(sightings: int) -> bool:
    """Whether a catalogue needs the approximate index."""
    return sightings > EXACT_UP_TO


class QueryVector(dict[str, np.ndarray]):
    """A query's weighted vectors by space. A space that it lacks counts as zeros."""

    def plus(self, other: "QueryVector", weight: float) -> "QueryVector":
        sums = {name: self.get(name, 0) + weight * vector for name, vector in other.items()}
        return QueryVector(self | sums)

    def weighted(self, weights: Mapping[str, float]) -> "QueryVector":
        """Only the spaces that have a weight, each multiplied by it."""
        return QueryVector({name: weights[name] * self[name] for name in weights if name in self})

    def nonzero(self) -> dict[str, np.ndarray]:
        """The vectors that add to a score, as float32."""
        return {name: vector.astype(np.float32) for name, vector in self.items() if vector.any()}


@dataclass(frozen=True, eq=False)
class Index:
    """One row a sighting, in no particular order."""

    sighting_ids: np.ndarray
    spaces: Mapping[str, Any]  # Rows x dimensions, by name. `rank` needs arrays.

    def __len__(self) -> int:
        return len(self.sighting_ids)

    def rank(self, query: QueryVector, top: int, eligible: np.ndarray | None = None) -> Ranking:
        """The best rows and their scores. Equal scores are ordered by id."""
        scores = np.zeros(len(self), np.float32)
        for name, vector in query.nonzero().items():
            space = self.spaces[name]
            scores += np.vecdot(space, vector) if name in TIED_SPACES else space @ vector
        rows = np.arange(len(self)) if eligible is None else np.flatnonzero(eligible)
        return self.best(rows, scores[rows], top)

    def best(self, rows: np.ndarray, scores: np.ndarray, top: int) -> Ranking:
        """The top rows by these scores. Equal scores are ordered by id."""
        scores = scores.round(DECIMALS)
        if 0 < top < len(rows):
            # Sorting is quicker than partitioning where a large share of the scores are equal.
            contenders = scores >= np.sort(scores)[-top]
            rows, scores = rows[contenders], scores[contenders]
        if 0 < 2 * top < len(rows):
            ids, is_tied = self.sighting_ids[rows], scores == scores.min()
            contenders = ~is_tied | (ids <= np.partition(ids[is_tied], top)[top])
            rows, scores = rows[contenders], scores[contenders]
        order = np.lexsort((self.sighting_ids[rows], -scores))[:top]
        return rows[order], scores[order]

    def parts(self, query: QueryVector, rows: np.ndarray) -> np.ndarray:
        """Rows x spaces: what each space adds to each score."""
        parts, vectors = np.zeros((len(rows), len(self.spaces)), np.float32), query.nonzero()
        for column, name in enumerate(self.spaces):
            if name in vectors:
                parts[:, column] = self._products(name, rows, vectors[name])
        return parts

    def vectors_at(self, row: int) -> dict[str, np.ndarray]:
        """One row's vector in each space."""
        return {name: space[row] for name, space in self.spaces.items()}

    def subset(self, rows: np.ndarray | slice) -> "Index":
        """An exact index of those rows."""
        return Index(self.sighting_ids[rows], {n: space[rows] for n, space in self.spaces.items()})

    def _products(self, name: str, rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
        return self.spaces[name][rows] @ vector
