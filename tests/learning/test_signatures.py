import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.index.exact import Index
from learning.keywords.lexicon import Lexicon
from learning.reranking.signatures import SemanticSpace
from learning.tree import default_tree
from lsa_engine.space import unit

TREE = default_tree()
NO_WORDS = Lexicon.of(TREE, {}, {})


def results_of(outcomes, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(len(TREE) + 1, 64))
    visual = unit(centres[outcomes] + noise * rng.normal(size=(len(outcomes), 64)))
    probabilities = np.eye(len(TREE) + 1)[outcomes]
    return Index(np.arange(len(outcomes)) + 1, {"visual": visual, "type": probabilities})


def similarities(space, results, clicked):
    signatures = space.signatures(results.spaces["visual"], results.spaces["type"])
    return space.similarities(signatures, signatures[clicked]).sum(axis=1)


@pytest.mark.parametrize("types", [1, 3, 50])
def test_a_full_pool_has_twenty_to_thirty_classes(types):
    space = SemanticSpace.of(results_of(np.arange(200) % types), TREE, NO_WORDS)
    assert 20 <= len(space.means) <= 30


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, len(TREE)), min_size=1, max_size=40), st.sampled_from([0, 0.5]))
def test_similarity_is_a_cosine_for_any_results_even_copies(outcomes, noise):
    results = results_of(np.array(outcomes), noise=noise)
    space = SemanticSpace.of(results, TREE, NO_WORDS)
    to_first, to_last = (similarities(space, results, clicked) for clicked in (0, -1))
    assert to_first[0] == pytest.approx(1, abs=1e-4)
    assert np.all((to_first > -1e-4) & (to_first < 1 + 1e-4))
    assert to_first[-1] == pytest.approx(to_last[0], abs=1e-4)


def test_correlations_keep_a_type_together_across_its_classes():
    outcomes = np.arange(120) % 3
    results = results_of(outcomes)
    scores = similarities(SemanticSpace.of(results, TREE, NO_WORDS), results, 0)
    assert scores[outcomes == 0].min() > scores[outcomes != 0].max() + 0.2


def test_words_that_repeat_another_class_or_say_nothing_are_dropped():
    outcomes = np.arange(60) % 2
    captions = {
        id: " ".join(
            ["sea", *["bulky"] * (id % 2), *["fog", "mist"] * (id <= 10), "once" * (id == 1)]
        )
        for id in range(1, 61)
    }
    space = SemanticSpace.of(results_of(outcomes), TREE, Lexicon.of(TREE, captions, {}))
    assert [each.keyword for each in space.expansions] == ["Cargo ship", "Bulk carrier", "fog"]
