"""Weighted links from a word to the words it implies, in the tagset's tree and in WordNet."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from learning import wordnet
from learning.keywords.words import ANY_TYPE, keyword_form
from learning.tree import TypeTree

Related = Mapping[str, float]  # Words, and how surely each holds for a photo, from 0 to 1.
LookUp = Callable[[str], Related]

SYNONYM = 0.9
HYPERNYM = 0.8  # For each step up.
PART_OR_WHOLE = 0.3
SENSES = 3
MOST_RELATED = 48
# Such hypernyms as "entity" and "object" hold for everything, and say nothing.
LEAST_DEPTH = 5


def from_tree(tree: TypeTree) -> dict[str, dict[str, float]]:
    related: dict[str, dict[str, float]] = defaultdict(dict)
    for node in tree:
        implied = dict.fromkeys(ANY_TYPE, SYNONYM * HYPERNYM) | {
            keyword_form(name): SYNONYM * HYPERNYM**steps
            for steps, slug in reversed(list(enumerate(reversed(tree.path(node.slug)))))
            for name in (tree[slug].label, *tree[slug].synonyms)
        }
        for name in (node.label, *node.synonyms):
            related[keyword_form(name)] |= implied
    return related


def from_wordnet(tree: TypeTree) -> LookUp | None:
    """None if the corpus is absent. A type's label has the type's sense: a cruiser is no car."""
    if not wordnet.is_installed():
        return None
    senses = {keyword_form(node.label): node.wordnet_id for node in tree}

    def look_up(word: str) -> Related:
        with wordnet.lock:
            return _in_wordnet(senses.get(word) or word)

    return look_up


@lru_cache(maxsize=50_000)
def _in_wordnet(term: str) -> Related:
    senses = wordnet.synsets_of(term)[:SENSES]
    # Senses come commonest first, and each counts half as much as the one before.
    found = (
        (keyword_form(name), weight / 2**rank)
        for rank, sense in enumerate(senses)
        for synset, weight in _related_synsets(sense)
        for name in synset.lemma_names()
    )
    return strongest(found)


def _related_synsets(sense: Any) -> Iterator[tuple[Any, float]]:
    yield sense, SYNONYM
    for above, steps in sense.hypernym_distances():
        if steps and above.min_depth() >= LEAST_DEPTH:
            yield above, HYPERNYM**steps
    for other in (*sense.part_meronyms(), *sense.part_holonyms(), *sense.member_holonyms()):
        yield other, PART_OR_WHOLE


def strongest(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Each word once, with its greatest weight."""
    related: dict[str, float] = {}
    for word, weight in sorted(pairs, key=lambda pair: (-pair[1], pair[0])):
        if len(related) < MOST_RELATED:
            related.setdefault(word, weight)
    return related
