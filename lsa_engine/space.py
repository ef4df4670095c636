"""A trained space: fold texts and tag mixtures in, search it, and store it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from lsa_engine.arguments import caption_list, mixture_shape_error, whole_number
from lsa_engine.stemming import stem
from lsa_engine.tokens import words
from lsa_engine.weighting import local_weights

FORMAT = 1
NEGLIGIBLE = 1e-4  # A projection this short of a unit vector is rounding, not a direction.


@dataclass(frozen=True, eq=False, repr=False)
class Space:
    """Every array is float32. A vector is of length one, or zero where the space knows nothing."""

    weighting: str
    device: str
    """Where it was trained: "cpu" or "cuda"."""
    terms: list[str]
    columns: dict[str, int]
    """The index in `terms` of each word seen in training. Such words need no stemmer."""
    term_weights: np.ndarray
    term_vectors: np.ndarray
    """Terms x k: the right singular vectors."""
    singular_values: np.ndarray
    document_vectors: np.ndarray
    """One for each text given to `fit`, or each passage given to `fit_tagged`."""
    tag_vectors: np.ndarray
    """Tags x k, not scaled to length one: an image lies along `mixture @ tag_vectors`."""

    def __repr__(self) -> str:
        return f"<Space k={self.k}, {len(self.terms)} terms, {self.weighting}, {self.device}>"

    @property
    def k(self) -> int:
        """The number of factors: as asked for, or the matrix's rank if that is lower."""
        return len(self.singular_values)

    def search(self, query: str, top: int = 10) -> list[tuple[int, float]]:
        """(index, cosine) of the nearest documents, best first and equal ones by index.

        A query that says nothing the space knows finds nothing.
        """
        vector = self.fold_in(query)
        top = min(whole_number("top", top, 0), len(self.document_vectors))
        if not top or not vector.any():
            return []
        # BLAS rounds a row differently by its position, which would split equal documents.
        cosines = np.vecdot(self.document_vectors, vector).clip(-1, 1)
        contenders = np.flatnonzero(cosines >= np.partition(cosines, -top)[-top])
        best = contenders[np.argsort(-cosines[contenders], kind="stable")[:top]]
        return list(zip(best.tolist(), cosines[best].tolist(), strict=True))

    def fold_in(self, text: str) -> np.ndarray:
        """The vector of a query or a new document."""
        columns, weights = self._weights(text, normalised=True)
        return unit(weights @ self.term_vectors[columns])

    def fold_in_mixtures(self, mixtures: Any, captions: Sequence[str] | None = None) -> np.ndarray:
        """The vectors of images, from a dense or sparse matrix of images x tags."""
        if np.shape(mixtures)[-1:] != (len(self.tag_vectors),):
            raise mixture_shape_error(np.shape(mixtures), len(self.tag_vectors))
        vectors = np.asarray(mixtures @ self.tag_vectors, np.float32)
        if not np.isfinite(vectors).all():
            raise ValueError("Mixtures must be finite.")
        for image, caption in enumerate(caption_list(captions, len(vectors))):
            if caption:
                vectors[image] += self.caption_vector(caption)
        return unit(vectors)

    def caption_vector(self, caption: str) -> np.ndarray:
        """What a caption adds to `mixture @ tag_vectors`."""
        columns, weights = self.caption_weights(caption)
        return weights @ self.term_vectors[columns]

    def caption_weights(self, caption: str) -> tuple[np.ndarray, np.ndarray]:
        """The same before it is multiplied out: rows of `term_vectors`, and a weight for each."""
        return self._weights(caption, normalised=self.weighting == "log-entropy")

    def matching_words(self, query: str, text: str) -> list[str]:
        """The query's words that the text also uses in some form, the most telling first."""
        in_text = set(map(self._column, words(text)))
        matches: dict[int, str] = {}
        for word in words(query):
            if (column := self._column(word)) is not None and column in in_text:
                matches.setdefault(column, word)
        return [matches[c] for c in sorted(matches, key=lambda c: -self.term_weights[c])]

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """The space as named arrays and a manifest fit for JSON."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
        manifest = {name: part for name, part in parts.items() if name not in arrays}
        manifest["columns"] = dict(sorted(self.columns.items()))  # Threads met them in any order.
        return arrays, {"format": FORMAT, **manifest}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], manifest: Mapping[str, Any]) -> "Space":
        """The inverse of `to_arrays`. Nothing is copied, so the arrays may be memory-mapped."""
        if manifest.get("format") != FORMAT:
            raise ValueError(f"This space has format {manifest.get('format')}, not {FORMAT}.")
        parts = {**arrays, **manifest}
        if missing := [field.name for field in fields(cls) if field.name not in parts]:
            raise ValueError(f"This space lacks its {', '.join(missing)}.")
        return cls(**{field.name: parts[field.name] for field in fields(cls)})

    def _weights(self, text: str, normalised: bool) -> tuple[np.ndarray, np.ndarray]:
        counts = Counter(c for c in map(self._column, words(text)) if c is not None)
        columns = np.fromiter(counts, np.intp)
        weights = local_weights(np.fromiter(counts.values(), np.float32), self.weighting)
        weights *= self.term_weights[columns]
        if normalised:
            weights /= np.linalg.norm(weights)
        return columns, weights

    def _column(self, word: str) -> int | None:
        if word in self.columns:
            return self.columns[word]
        term = stem(word)
        column = bisect_left(self.terms, term)
        return column if self.terms[column : column + 1] == [term] else None


def unit(vectors: Any) -> Any:
    """Scale NumPy or CuPy vectors along the last axis to length one, or to zero, in place."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    vectors *= (lengths > NEGLIGIBLE) / np.maximum(lengths, NEGLIGIBLE)
    return vectors
