"""Score and rank keywords: a weighted vote of the nearest neighbours, then ConceptRank."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from learning.keywords.lexicon import Lexicon

NEIGHBOURS = 100
DECAY = 4.0  # The kernel is exp(DECAY (cosine - 1)).
NOISE = 0.2
RARITY = 0.25
USUAL_COUNT, RAREST_COUNT = 30, 10
WALK = 0.1  # The probability of following a link rather than restarting.
STEPS = 3
LEAST_PROBABILITY = 0.02


@dataclass(frozen=True)
class Keyword:
    word: str
    score: float


def neighbour_weights(embedding: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The weights of kernel ridge regression, fitted to the neighbours alone.

    Ten shots of one scene share the weight of one, and a photo unlike them all gets little.
    """
    among = np.exp(DECAY * (neighbours @ neighbours.T - 1)) + NOISE * np.eye(len(neighbours))
    return np.linalg.solve(among, np.exp(DECAY * (neighbours @ embedding - 1)))


def neighbour_vote(lexicon: Lexicon, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each keyword's probability: the weighted sum of the neighbours' rows of occurrences."""
    return (weights @ lexicon.occurrences[rows]).clip(0, 1)


def concept_rank(lexicon: Lexicon, probabilities: np.ndarray, walk: float = WALK) -> np.ndarray:
    """The keywords' scores after a random walk along their links, with restart."""
    scores, backwards = probabilities, lexicon.transitions.T
    for _ in range(STEPS if walk else 0):
        scores = (1 - walk) * probabilities + walk * (backwards @ scores)
    return scores


def top_keywords(lexicon: Lexicon, probabilities: np.ndarray, count: int) -> list[Keyword]:
    """The best keywords, once each word's odds are divided by a root of how common it is."""
    likely = np.flatnonzero(probabilities >= LEAST_PROBABILITY)
    probability = np.minimum(probabilities[likely], 1)
    commonness = ((lexicon.counts[likely] + RAREST_COUNT) / USUAL_COUNT) ** RARITY
    scores = probability / (probability + (1 - probability) * commonness)
    order = np.argsort(-scores, kind="stable")[:count]
    return [Keyword(lexicon.words[likely[place]], float(scores[place])) for place in order]


def score_candidates(
    lexicon: Lexicon, probabilities: np.ndarray, candidates: Sequence[str]
) -> list[Keyword]:
    """Every candidate, best first, by its own probability or that of a keyword linked to it."""
    scores = np.pad(probabilities, (0, len(lexicon.words) - len(probabilities)))
    likely = np.flatnonzero(probabilities)
    links = lexicon.links[likely].tocoo()
    np.maximum.at(scores, links.col, probabilities[likely[links.row]] * links.data)
    columns = {word: lexicon.find(word) for word in candidates}
    found = [Keyword(w, 0.0 if c is None else min(float(scores[c]), 1)) for w, c in columns.items()]
    return sorted(found, key=lambda keyword: -keyword.score)
