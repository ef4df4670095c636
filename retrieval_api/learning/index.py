"""Rank images against a probe. An approximate index would take the place of this one class.

A score is a sum of inner products, one in each of three spaces:

    visual   the encoder's embeddings
    lsa      the LSA space, into which an image is folded through its tags and caption
    type     probabilities over outcomes
"""

from dataclasses import dataclass

import numpy as np

SPACES = ("visual", "lsa", "type")
DECIMALS = 5  # Beyond these, equal images differ only by the rounding of a matrix product.


@dataclass(frozen=True, eq=False)
class Probe:
    """A query's weighted vector in each space. Zeros leave a space out."""

    visual: np.ndarray
    lsa: np.ndarray
    type: np.ndarray

    def plus(self, other: "Probe", weight: float) -> "Probe":
        return Probe(*(getattr(self, s) + weight * getattr(other, s) for s in SPACES))

    def weighted(self, visual: float, lsa: float, type: float) -> "Probe":
        return Probe(visual * self.visual, lsa * self.lsa, type * self.type)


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
        self, probe: Probe, top: int, eligible: np.ndarray | None = None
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
            contenders = scores >= np.partition(scores, -top)[-top]
            rows, scores = rows[contenders], scores[contenders]
        order = np.lexsort((self.image_ids[rows], -scores))[:top]
        return rows[order], scores[order]

    def parts(self, probe: Probe, rows: np.ndarray) -> np.ndarray:
        """Rows x spaces: what each space adds to each score."""
        return np.stack([getattr(self, s)[rows] @ getattr(probe, s) for s in SPACES], axis=1)

    def subset(self, rows: np.ndarray | slice) -> "Index":
        return Index(self.image_ids[rows], self.visual[rows], self.lsa[rows], self.type[rows])
