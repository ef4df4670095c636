"""Sightings' vectors in a model's type space and LSA space."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from learning.arrays import shares
from learning.sparse_rows import RowSource, SparseRows
from lsa_engine.space import NEGLIGIBLE, Space

# Smaller shares are not stored, which leaves about five and four a sighting.
LEAST_PROBABILITY, LEAST_TAG = 0.003, 0.01


class SightingVectors(NamedTuple):
    """One row a sighting."""

    predictions: SparseRows  # Over outcomes. Out-of-fold for voted sightings.
    posteriors: SparseRows  # The predictions, confined to the outcomes that the votes allow.
    lsa: SparseRows  # As weights of tags and of caption words.

    @classmethod
    def of(
        cls,
        space: Space,
        basis: np.ndarray,
        predictions: np.ndarray,
        allowed: np.ndarray,
        mixtures: np.ndarray,
        captions: Sequence[str] | None,
    ) -> "SightingVectors":
        posteriors, voted = predictions.copy(), allowed.any(axis=1)
        posteriors[voted] = confined(predictions[voted], allowed[voted])
        weights = SparseRows.of(mixtures, LEAST_TAG).weights
        if captions is not None:
            weights = sparse.hstack([weights, _caption_weights(space, captions)], format="csr")
        weights.resize(len(mixtures), len(basis))
        lengths = np.linalg.norm(weights @ basis, axis=1)
        scales = (lengths > NEGLIGIBLE) / np.maximum(lengths, NEGLIGIBLE)
        weights.data *= np.repeat(scales, np.diff(weights.indptr))
        # However unlikely a label is, scoring needs its outcomes and all that beat them.
        of_label = np.where(voted, np.vecdot(predictions, allowed), 1)[:, None]
        return cls(
            SparseRows.of(predictions, LEAST_PROBABILITY * of_label),
            SparseRows.of(posteriors, LEAST_PROBABILITY),
            SparseRows(weights, basis),
        )

    @classmethod
    def joined(cls, parts: Iterable["SightingVectors"]) -> "SightingVectors":
        return cls(*map(SparseRows.joined, zip(*parts, strict=True)))

    def spaces(self, embeddings: RowSource) -> dict[str, RowSource]:
        """The spaces of an index of these sightings, given their embeddings."""
        return {"visual": embeddings, "lsa": self.lsa, "type": self.posteriors}

    def filled(self, rows: np.ndarray, others: "SightingVectors") -> "SightingVectors":
        """Those rows, with the next of `others` wherever a row is -1."""
        return SightingVectors(
            *(own.filled(rows, more) for own, more in zip(self, others, strict=True))
        )


def confined(predictions: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The probabilities given that the outcome is one of the allowed."""
    return shares((predictions + np.float32(1e-30)) * allowed)


def lsa_basis(space: Space, has_captions: bool) -> np.ndarray:
    """The LSA vector of each column of `SightingVectors.lsa`."""
    return np.vstack([space.tag_vectors, space.term_vectors]) if has_captions else space.tag_vectors


def _caption_weights(space: Space, captions: Sequence[str]) -> sparse.csr_array:
    read = {caption: space.caption_weights(caption) for caption in {"", *captions}}
    columns, weights = zip(*(read[caption] for caption in ("", *captions)), strict=True)
    starts = np.cumsum([*map(len, columns)], dtype=np.int32)
    entries = (np.concatenate(weights), np.concatenate(columns).astype(np.int32), starts)
    return sparse.csr_array(entries, shape=(len(captions), len(space.terms)))
