"""Where each image lies in a model's type space and LSA space."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from learning.probabilities import shares
from learning.sparse_rows import SparseRows
from lsa_engine.space import NEGLIGIBLE, Space

# A large catalogue keeps no smaller shares than these, which leaves about five and four an image.
LEAST_CHANCE, LEAST_TAG = 0.003, 0.01


class SightingVectors(NamedTuple):
    """One row an image."""

    predictions: SparseRows  # Over outcomes. Out-of-fold for voted images.
    beliefs: SparseRows  # People's word where there is one, made more exact by the prediction.
    semantics: SparseRows  # Vectors in the LSA space, as weights of tags and of caption words.

    @classmethod
    def of(
        cls,
        space: Space,
        basis: np.ndarray,
        predictions: np.ndarray,
        allowed: np.ndarray,
        mixtures: np.ndarray,
        captions: Sequence[str] | None,
        is_thinned: bool,
    ) -> "SightingVectors":
        beliefs, voted = predictions.copy(), allowed.any(axis=1)
        beliefs[voted] = shares((beliefs[voted] + np.float32(1e-30)) * allowed[voted])
        weights = SparseRows.of(mixtures, LEAST_TAG * is_thinned).weights
        if captions is not None:
            weights = sparse.hstack([weights, _caption_weights(space, captions)], format="csr")
        weights.resize(len(mixtures), len(basis))
        lengths = np.linalg.norm(weights @ basis, axis=1)
        scales = (lengths > NEGLIGIBLE) / np.maximum(lengths, NEGLIGIBLE)
        weights.data *= np.repeat(scales, np.diff(weights.indptr))
        least = LEAST_CHANCE * is_thinned
        return cls(
            SparseRows.of(predictions, least),
            SparseRows.of(beliefs, least),
            SparseRows(weights, basis),
        )

    @classmethod
    def joined(cls, parts: Iterable["SightingVectors"]) -> "SightingVectors":
        return cls(*map(SparseRows.joined, zip(*parts, strict=True)))

    def filled(self, rows: np.ndarray, others: "SightingVectors") -> "SightingVectors":
        """Those rows, with the next of `others` wherever a row is -1."""
        return SightingVectors(
            *(own.filled(rows, more) for own, more in zip(self, others, strict=True))
        )


def lsa_basis(space: Space, has_captions: bool) -> np.ndarray:
    return np.vstack([space.tag_vectors, space.term_vectors]) if has_captions else space.tag_vectors


def _caption_weights(space: Space, captions: Sequence[str]) -> sparse.csr_array:
    read = {caption: space.caption_weights(caption) for caption in {"", *captions}}
    columns, weights = zip(*(read[caption] for caption in ("", *captions)), strict=True)
    starts = np.cumsum([*map(len, columns)], dtype=np.int32)
    entries = (np.concatenate(weights), np.concatenate(columns).astype(np.int32), starts)
    return sparse.csr_array(entries, shape=(len(captions), len(space.terms)))
