"""Keyword expansion: the reference classes into which a text's results fall."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from learning.index.exact import Index
from learning.keywords.lexicon import Lexicon
from learning.tree import TypeTree
from lsa_engine.space import unit

FEWEST_CLASSES, MOST_CLASSES = 24, 30
MOST_TYPES = 20
FEWEST_WITH_WORD = 3
WIDEST_WORD = 0.8  # A word that nearly all results have narrows nothing.
SAME_IMAGES = 0.7  # Jaccard's index
SAME_APPEARANCE = 0.9  # and the cosine of the means, beyond which a class is redundant.
FEWEST_TO_SPLIT = 6


@dataclass(frozen=True, eq=False)
class ReferenceClass:
    keyword: str  # Empty for the results that show no vessel.
    slug: str | None  # Where the keyword is a type.
    members: np.ndarray  # A flag for each result.


def expand(results: Index, tree: TypeTree, lexicon: Lexicon) -> list[ReferenceClass]:
    """A class for each type, voted or predicted, and each frequent word, less redundant ones."""
    centred = results.spaces["visual"] - results.spaces["visual"].mean(axis=0)
    kept = _by_type(results, tree)
    means = [unit(each.members @ centred) for each in kept]
    for candidate in _by_word(results, lexicon, len(tree)):
        mean = unit(candidate.members @ centred)
        is_redundant = any(
            mean @ other_mean > SAME_APPEARANCE or _overlap(candidate, other) > SAME_IMAGES
            for other, other_mean in zip(kept, means, strict=True)
        )
        if not is_redundant:
            kept.append(candidate)
            means.append(mean)
        if len(kept) == MOST_CLASSES:
            break
    return kept


def split_by_appearance(
    classes: list[ReferenceClass], embeddings: np.ndarray
) -> list[ReferenceClass]:
    """While there are too few classes, halve the most varied on its first principal component."""
    classes = list(classes)
    spreads = [_spread(each, embeddings) for each in classes]
    while len(classes) < FEWEST_CLASSES and max(spreads) > 0:
        widest = classes.pop(number := int(np.argmax(spreads)))
        del spreads[number]
        centred = embeddings[widest.members] - embeddings[widest.members].mean(axis=0)
        along = np.linalg.eigh(centred @ centred.T)[1][:, -1]
        half = widest.members.copy()
        half[half] = along * along[np.abs(along).argmax()] > 0
        for members in (half, widest.members & ~half):
            classes.append(replace(widest, members=members))
            spreads.append(_spread(classes[-1], embeddings))
    return classes


def _by_type(results: Index, tree: TypeTree) -> list[ReferenceClass]:
    likeliest = results.spaces["type"].argmax(axis=1)
    counts = np.bincount(likeliest)
    outcomes = np.argsort(-counts, kind="stable")[: min(MOST_TYPES, np.count_nonzero(counts))]
    names: list[tuple[str, str | None]] = [*((n.label, n.slug) for n in tree), ("", None)]
    return [ReferenceClass(names[n][0], names[n][1], likeliest == n) for n in outcomes.tolist()]


def _by_word(results: Index, lexicon: Lexicon, types: int) -> Iterator[ReferenceClass]:
    """Words that are frequent here, and more so than in the whole catalogue, come first."""
    with_words, rows = lexicon.rows_of(results.sighting_ids)
    holders, columns = lexicon.occurrences[rows].nonzero()
    words, counts = np.unique(columns[columns >= types], return_counts=True)
    salience = counts * np.sqrt(counts / lexicon.counts[words])
    usable = (counts >= FEWEST_WITH_WORD) & (counts <= WIDEST_WORD * len(results))
    for word in words[usable][np.argsort(-salience[usable], kind="stable")][: 3 * MOST_CLASSES]:
        members = np.zeros(len(results), bool)
        members[with_words[holders[columns == word]]] = True
        yield ReferenceClass(lexicon.words[word], None, members)


def _overlap(one: ReferenceClass, other: ReferenceClass) -> float:
    return float((one.members & other.members).sum() / (one.members | other.members).sum())


def _spread(each: ReferenceClass, embeddings: np.ndarray) -> float:
    """Zero where there is nothing to split: few images, or copies of one."""
    members = embeddings[each.members]
    spread = float(np.square(members - members.mean(axis=0)).sum())
    return spread if len(members) >= FEWEST_TO_SPLIT and spread > 1e-3 else 0.0
