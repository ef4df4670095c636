"""A text's best results with their signatures, kept for the clicks that follow."""

import hashlib
import threading
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache

from retrieval_api.learning.index import Index, Probe
from retrieval_api.learning.model import Model
from retrieval_api.reranking.signatures import SemanticSpace

SIZE = 200  # How many of a text's results a picture re-ranks.
TEXT_SHARE = 0.1  # What the text still counts for among those.
KEPT_QUERIES = 128


@dataclass(frozen=True, eq=False)
class Pool:
    rows: np.ndarray  # In the index, ascending; at least one.
    text_parts: np.ndarray  # Rows x spaces: what each adds to the text's score.
    space: SemanticSpace
    signatures: np.ndarray

    @classmethod
    def of(cls, model: Model, index: Index, text: Probe, rows: np.ndarray) -> "Pool":
        results = index.subset(rows)
        space = SemanticSpace.of(results, model.tree, model.lexicon)
        signatures = space.signatures(results.visual, results.type)
        return cls(rows, index.parts(text, rows), space, signatures)

    def parts(self, embedding: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """Rows x spaces, whose sums are the results' scores once this picture is clicked."""
        clicked = self.space.signatures(embedding[None], chances[None])[0]
        parts = TEXT_SHARE * self.text_parts
        parts[:, [0, 2]] += self.space.similarities(self.signatures, clicked)
        return parts / (1 + TEXT_SHARE)


class Pools:
    """The latest queries' pools. It lives as long as one model serves one set of images."""

    def __init__(self, model: Model, index: Index) -> None:
        self._model, self._index = model, index
        self._kept: LRUCache[bytes, Pool | None] = LRUCache(KEPT_QUERIES)
        self._lock = threading.Lock()

    def for_text(self, text: Probe, eligible: np.ndarray) -> Pool | None:
        """None if no image is eligible."""
        key = hashlib.sha256(np.packbits(eligible).tobytes())
        for vector in vars(text).values():
            key.update(vector.tobytes())
        with self._lock:
            if key.digest() in self._kept:
                return self._kept[key.digest()]
        rows = np.sort(self._index.rank(text, SIZE, eligible)[0])
        pool = Pool.of(self._model, self._index, text, rows) if len(rows) else None
        with self._lock:
            self._kept[key.digest()] = pool
        return pool
