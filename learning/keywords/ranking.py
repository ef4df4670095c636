"""From a photo's neighbours to its keywords."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from learning.keywords.lexicon import Lexicon

NEIGHBOURS = 100
DECAY = 4.0  # The kernel is exp(DECAY (cosine - 1)).
NOISE = 0.2
RARITY = 0.25
USUAL_COUNT, RAREST_COUNT = 30, 10
WALK = 0.1  # The chance that the walker follows a link rather than starts again.
STEPS = 3
LEAST_CHANCE = 0.02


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


def gather(lexicon: Lexicon, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each offered word, an estimate of the chance that the photo has it."""
    return lexicon.of_images.weighted_sum(rows, weights, len(lexicon.counts)).clip(0, 1)


def concept_rank(lexicon: Lexicon, chances: np.ndarray, walk: float = WALK) -> np.ndarray:
    """A random walk over the links between offered words, which restarts at `chances`.

    A word's links share its walkers by weight. Where they weigh less than one in all, the rest
    stay, so that a word loses nothing for being unknown to WordNet.
    """
    scores = chances
    for _ in range(STEPS if walk else 0):
        here = np.flatnonzero(scores)
        places, targets, weights = lexicon.links.entries(here)
        inside = targets < len(chances)
        sources, targets, weights = here[places[inside]], targets[inside], weights[inside]
        totals = np.bincount(sources, weights, len(chances))
        moving = scores[sources] * weights / np.maximum(totals[sources], 1)
        moved = np.bincount(targets, moving, len(chances)) + scores * (1 - np.minimum(totals, 1))
        scores = (1 - walk) * chances + walk * moved
    return scores


def best(lexicon: Lexicon, chances: np.ndarray, count: int) -> list[Keyword]:
    """The most telling words. A word's odds are divided by a root of how common it is."""
    likely = np.flatnonzero(chances >= LEAST_CHANCE)
    chance = np.minimum(chances[likely], 1)
    commonness = ((lexicon.counts[likely] + RAREST_COUNT) / USUAL_COUNT) ** RARITY
    scores = chance / (chance + (1 - chance) * commonness)
    order = np.argsort(-scores, kind="stable")[:count]
    return [Keyword(lexicon.words[likely[place]], float(scores[place])) for place in order]


def among(lexicon: Lexicon, chances: np.ndarray, candidates: Sequence[str]) -> list[Keyword]:
    """Every candidate, best first. One is as likely as the likeliest word that speaks for it."""
    scores = np.zeros(len(lexicon.words))
    scores[: len(chances)] = chances
    here = np.flatnonzero(chances)
    places, targets, weights = lexicon.links.entries(here)
    np.maximum.at(scores, targets, chances[here[places]] * weights)
    columns = {word: lexicon.find(word) for word in candidates}
    found = [Keyword(w, 0.0 if c is None else min(float(scores[c]), 1)) for w, c in columns.items()]
    return sorted(found, key=lambda keyword: -keyword.score)
