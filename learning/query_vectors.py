"""How a photo or a description becomes a probe, and how much each space counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learning.descriptions.reader import Reading
from learning.index.exact import QueryVector
from learning.model import Model

PHOTO_WEIGHTS = (0.6, 0.1, 0.3)  # Visual, LSA, type.
# A text's cosine with a photo is at best 0.2, where a photo's is 0.95.
NAMING_TEXT_WEIGHTS = (3.0, 0.1, 0.35)
OTHER_TEXT_WEIGHTS = (4.0, 0.15, 0.05)
# So this much of a photo's embedding moves scores about as far as all of a text's.
PHOTO_BESIDE_TEXT = PHOTO_WEIGHTS[0] / OTHER_TEXT_WEIGHTS[0]
SAME_TAG = 0.9
DENIED_SCORE = -1.0  # To the text tower and to LSA, "not a tanker" is all about tankers.


@dataclass(frozen=True, eq=False)
class QueryEncoder:
    model: Model

    def photo(
        self, embedding: np.ndarray, chances: np.ndarray, mode: str = "hybrid"
    ) -> QueryVector:
        """For a photo that has no vector in the LSA space yet."""
        return self.image(embedding, self.model.fold_in(chances[None])[0], chances, mode)

    def image(
        self, embedding: np.ndarray, semantic: np.ndarray, chances: np.ndarray, mode: str
    ) -> QueryVector:
        probe = QueryVector(embedding, semantic, self._affinity @ chances)
        return _in_mode(probe, mode, PHOTO_WEIGHTS)

    def text(self, embedding: np.ndarray, reading: Reading, mode: str) -> QueryVector:
        model = self.model
        # Plain words have no place for a typo, so the type's label is read beside them.
        labels = [model.tree.nodes[m.position].label for m in reading.mentions if m.is_mistyped]
        semantic = model.space.fold_in(" ".join([reading.affirmed, *labels]))
        # Whoever asks for a parent wants its children as much as its other vessels.
        wanted = np.append(reading.probabilities[:-1] @ model.tree.covers, 0)
        naming, other = np.array(NAMING_TEXT_WEIGHTS), np.array(OTHER_TEXT_WEIGHTS)
        weights = reading.naming * naming + (1 - reading.naming) * other
        wanted[self._ruled_out(reading)] = DENIED_SCORE / weights[-1]
        return _in_mode(QueryVector(embedding, semantic, wanted), mode, tuple(weights.tolist()))

    def _ruled_out(self, reading: Reading) -> np.ndarray:
        """The outcomes that a text denies. Of two names, the narrower has the last word."""
        covers = self.model.tree.covers
        is_denied = np.zeros(len(covers), bool)
        for each in sorted(
            reading.mentions, key=lambda m: (-covers[m.position].sum(), -m.is_denied)
        ):
            is_denied[covers[each.position]] = each.is_denied
        return np.flatnonzero(is_denied)

    @cached_property
    def _affinity(self) -> np.ndarray:
        """Outcomes x outcomes: 1 for the same, nearly that under the same tag, and else 0."""
        tags = self.model.usual_tags
        affinity = np.where(tags[:, None] == tags, SAME_TAG, 0).astype(np.float32)
        np.fill_diagonal(affinity, 1)
        return affinity


def _in_mode(probe: QueryVector, mode: str, hybrid: tuple[float, ...]) -> QueryVector:
    return probe.weighted(*{"hybrid": hybrid, "lsa": (0, 1, 0), "visual": (1, 0, 0)}[mode])
