"""Rank images against a probe, exactly. `approximate` takes over for large catalogues.

A score is a sum of inner products, one in each of three spaces:

    visual   the encoder's embeddings
    lsa      the LSA space, into which an image is folded through its tags and caption
    type     probabilities over outcomes
"""

from dataclasses import dataclass

import numpy as np

SPACES = ("visual", "lsa", "type")
EXACT_UP_TO = 20_000  # Images. Reading them all then takes about as long as the rest of a request.
DECIMALS = 5  # Beyond these, equal images differ only by the rounding of a matrix product.


def is_large(images: int) -> bool:
    return images > EXACT_UP_TO


@dataclass(frozen=True, eq=False)
class QueryVector:
    """A query's weighted vector in each space. Zeros leave a space out."""

    visual: np.ndarray
    lsa: np.ndarray
    type: np.ndarray

    def plus(self, other: "QueryVector", weight: float) -> "QueryVector":
        return QueryVector(*(getattr(self, s) + weight * getattr(other, s) for s in SPACES))

    def weighted(self, visual: float, lsa: float, type: float) -> "QueryVector":
        return QueryVector(visual * self.visual, lsa * self.lsa, type * self.type)


@dataclass(frozen=True, eq=False)
class Index:
    """One row an image, in no particular order."""

    image_ids: np.ndarray
    visual: np.ndarray
    lsa: np.ndarray
    type: np.ndarray

    def __len__(self) -> int:
        return len(self.image_ids)

    def rank(
        self, probe: QueryVector, top: int, eligible: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best rows and their scores. Equal scores are ordered by image id."""
        scores = np.zeros(len(self), np.float32)
        for space in SPACES:
            if (vector := getattr(probe, space)).any():
                vectors, vector = getattr(self, space), vector.astype(np.float32)
                # Images with the same tags must tie, but BLAS rounds a row by its position.
                scores += np.vecdot(vectors, vector) if space == "lsa" else vectors @ vector
        rows = np.arange(len(self)) if eligible is None else np.flatnonzero(eligible)
        return self.best(rows, scores[rows], top)

    def best(self, rows: np.ndarray, scores: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        scores = scores.round(DECIMALS)
        if 0 < top < len(rows):
            # Sorting is quicker than partitioning where a large share of the scores are equal.
            contenders = scores >= np.sort(scores)[-top]
            rows, scores = rows[contenders], scores[contenders]
        if 0 < 2 * top < len(rows):
            ids, is_tied = self.image_ids[rows], scores == scores.min()
            contenders = ~is_tied | (ids <= np.partition(ids[is_tied], top)[top])
            rows, scores = rows[contenders], scores[contenders]
        order = np.lexsort((self.image_ids[rows], -scores))[:top]
        return rows[order], scores[order]

    def parts(self, probe: QueryVector, rows: np.ndarray) -> np.ndarray:
        """Rows x spaces: what each space adds to each score."""
        return np.stack([getattr(self, s)[rows] @ getattr(probe, s) for s in SPACES], axis=1)

    def subset(self, rows: np.ndarray | slice) -> "Index":
        return Index(self.image_ids[rows], self.visual[rows], self.lsa[rows], self.type[rows])
