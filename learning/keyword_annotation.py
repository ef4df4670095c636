"""Each keyword's probability for a photo, from its neighbours, the classifier and its kind."""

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
        return np.isin(self.index.sighting_ids, self.model.lexicon.sighting_ids)

    def neighbours(self, embedding: np.ndarray, eligible: np.ndarray) -> np.ndarray:
        """The rows of the nearest sightings that have words."""
        query = QueryVector(visual=embedding)
        return self.index.rank(query, ranking.NEIGHBOURS, eligible & self.has_words)[0]

    def probabilities(
        self,
        embedding: np.ndarray,
        outcomes: np.ndarray,
        neighbours: np.ndarray,
        walk: float = ranking.WALK,
    ) -> np.ndarray:
        """One for each keyword. A type gets at least its probability in `outcomes`."""
        lexicon, types = self.model.lexicon, len(self.model.tree)
        weights = ranking.neighbour_weights(embedding, self.index.spaces["visual"][neighbours])
        rows = lexicon.rows_of(self.index.sighting_ids[neighbours])[1]
        probabilities = ranking.neighbour_vote(lexicon, rows, weights)
        if not shows_no_vessel(outcomes):
            probabilities[:types] = np.maximum(probabilities[:types], outcomes[:types])
            return ranking.concept_rank(lexicon, probabilities, walk)

        # The recognised kind takes the weight that the neighbours leave over.
        unknown = max(1 - weights.sum(), 0)
        for kind, probability in self.model.recognizer.kind_probabilities(embedding).items():
            if (column := lexicon.column.get(kind, len(probabilities))) < len(probabilities):
                probabilities[column] = max(probabilities[column], unknown * probability)
        probabilities = ranking.concept_rank(lexicon, probabilities, walk)
        probabilities[:types] = 0
        return probabilities
