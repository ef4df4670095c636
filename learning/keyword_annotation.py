"""A photo's chance of having each word, by one model over one set of images."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learning.classifier.decision import shows_no_vessel
from learning.index.exact import Index, QueryVector
from learning.keywords import ranking
from learning.model import Model


@dataclass(frozen=True, eq=False)
class KeywordAnnotator:
    model: Model
    index: Index

    @cached_property
    def has_words(self) -> np.ndarray:
        """A flag for each row of the index."""
        return np.isin(self.index.image_ids, self.model.lexicon.image_ids)

    def neighbours(self, embedding: np.ndarray, eligible: np.ndarray) -> np.ndarray:
        """The rows of the nearest images that have words."""
        probe = QueryVector(
            embedding, np.zeros(self.model.space.k), np.zeros(len(self.model.tree) + 1)
        )
        return self.index.rank(probe, ranking.NEIGHBOURS, eligible & self.has_words)[0]

    def chances(
        self,
        embedding: np.ndarray,
        outcomes: np.ndarray,
        neighbours: np.ndarray,
        walk: float = ranking.WALK,
    ) -> np.ndarray:
        """`outcomes` is what the classifier makes of the photo. It has a say beside them."""
        lexicon, types = self.model.lexicon, len(self.model.tree)
        weights = ranking.neighbour_weights(embedding, self.index.visual[neighbours])
        rows = lexicon.rows_of(self.index.image_ids[neighbours])[1]
        chances = ranking.gather(lexicon, rows, weights)
        if not shows_no_vessel(outcomes):
            chances[:types] = np.maximum(chances[:types], outcomes[:types])
            return ranking.concept_rank(lexicon, chances, walk)

        # The ontology's kinds speak as far as the catalogue has nothing like the photo.
        unknown = max(1 - weights.sum(), 0)
        for kind, chance in self.model.recognizer.shares(embedding).items():
            if (column := lexicon.column.get(kind, len(chances))) < len(chances):
                chances[column] = max(chances[column], unknown * chance)
        chances = ranking.concept_rank(lexicon, chances, walk)
        chances[:types] = 0
        return chances
