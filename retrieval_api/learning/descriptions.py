"""The class of a description, from the names in it, the LSA space and the encoder's text tower."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kb.tree import TypeTree
from lsa_engine import Space
from lsa_engine.space import unit
from retrieval_api.learning.mentions import Mention, TypeFinder
from retrieval_api.learning.prior import Prior
from retrieval_api.learning.probabilities import shares, softmax


@dataclass(frozen=True)
class Reading:
    probabilities: np.ndarray  # Over outcomes.
    mentions: list[Mention]
    naming: float  # How far the names decided it, from 0 to 1.


@dataclass(frozen=True, eq=False)
class Reader:
    tree: TypeTree
    space: Space
    prior: Prior

    @cached_property
    def finder(self) -> TypeFinder:
        return TypeFinder(self.tree, self.space.columns)

    def read(self, text: str, embedding: np.ndarray) -> Reading:
        mentions = self.finder.find(text)
        lsa = unit(self.space.tag_vectors.copy()) @ self.space.fold_in(text)
        chances = softmax(8 * lsa + 30 * self.prior.type_vectors @ embedding)
        for mention in mentions[:1]:
            chances[mention.position] += 20
        return Reading(np.append(shares(chances), 0), mentions, float(bool(mentions)))
