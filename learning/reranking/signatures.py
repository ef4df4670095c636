"""A query's semantic space: each image as its probability of each reference class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from learning.arrays import shares
from learning.index.exact import Index
from learning.keywords.lexicon import Lexicon
from learning.reranking.expansion import ReferenceClass, expand, split_by_appearance
from learning.tree import TypeTree
from lsa_engine.space import unit

SHARPNESS = 40.0
TYPE_FLOOR = 1e-4
VISUAL_SHARE = 0.6  # Of a correlation; the rest is how well two classes agree in type.


@dataclass(frozen=True, eq=False)
class SemanticSpace:
    expansions: list[ReferenceClass]  # One for each keyword, before any is split by appearance.
    means: np.ndarray  # Classes x dimensions of the embedding.
    outcomes: np.ndarray  # Classes x outcomes: what a class's members are, on average.
    correlations: np.ndarray  # Two parts, visual and by type, each classes x classes.

    @classmethod
    def of(cls, results: Index, tree: TypeTree, lexicon: Lexicon) -> "SemanticSpace":
        """`results` are a text's best, at least one."""
        expansions = expand(results, tree, lexicon)
        classes = split_by_appearance(expansions, results.spaces["visual"])
        members = shares(np.array([each.members for each in classes], np.float32))
        means, outcomes = members @ results.spaces["visual"], members @ results.spaces["type"]
        centred, kinds = unit(means - results.spaces["visual"].mean(axis=0)), unit(outcomes.copy())
        by_visual, by_type = (1 + centred @ centred.T) / 2, kinds @ kinds.T
        correlations = np.stack([VISUAL_SHARE * by_visual, (1 - VISUAL_SHARE) * by_type])
        return cls(expansions, means, outcomes, correlations)

    def signatures(self, embeddings: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Images x classes, from how near an image is to a class and how well their types agree."""
        nearness = embeddings @ self.means.T - np.square(self.means).sum(axis=1) / 2
        agreement = np.log(probabilities @ self.outcomes.T + TYPE_FLOOR)
        return softmax(SHARPNESS * nearness + agreement, axis=1)

    def similarities(self, signatures: np.ndarray, clicked: np.ndarray) -> np.ndarray:
        """Images x 2: what appearance and type add to the cosine s'Cc / sqrt(s'Cs c'Cc)."""
        both = np.vstack([signatures, clicked])
        mixed = both @ self.correlations
        lengths = np.sqrt(np.vecdot(mixed.sum(axis=0), both))
        return (mixed[:, :-1] @ clicked / (lengths[:-1] * lengths[-1])).T
