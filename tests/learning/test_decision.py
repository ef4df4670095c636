import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.classifier.decision import Decider
from learning.map_projection import project
from learning.tree import default_tree

TREE = default_tree()
decide = Decider(TREE).decide


def probabilities(none=0.0, **by_slug):
    row = np.append(np.zeros(len(TREE)), none)
    for slug, chance in by_slug.items():
        row[TREE.position[slug.replace("_", "-")]] = chance
    return row


def test_a_clear_child_is_the_answer_with_its_path():
    answer = decide(probabilities(three_decker=0.9, frigate=0.1)).predicted
    assert answer.path == ["warship", "ship-of-the-line", "three-decker"]
    assert answer.confidence == pytest.approx(0.9)


def test_between_close_siblings_the_answer_is_their_parent():
    decision = decide(probabilities(frigate=0.46, destroyer=0.44, ferry=0.1))
    assert decision.predicted.slug == "warship"
    assert decision.predicted.confidence == pytest.approx(0.9)
    assert [each.slug for each in decision.classes] == ["frigate", "destroyer", "ferry"]


def test_among_gives_each_type_to_its_nearest_listed_ancestor():
    row = probabilities(gas_carrier=0.3, container_ship=0.25, cargo_ship=0.25, ferry=0.2)
    classes = decide(row, ["tanker", "cargo-ship"]).classes
    assert [(c.slug, round(c.confidence, 3)) for c in classes] == [
        ("cargo-ship", 0.625),
        ("tanker", 0.375),
    ]


def test_no_vessel_is_refused_unless_among_is_given():
    assert decide(probabilities(none=0.8, tanker=0.2)).predicted is None
    assert decide(probabilities(none=1), ["tanker", "ferry"]).predicted.confidence == 0.5


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.sampled_from([0.02, 0.2, 5]))
def test_the_alternatives_always_exclude_one_another(seed, evenness):
    row = np.append(np.random.default_rng(seed).dirichlet([evenness] * len(TREE)), 0)
    decision = decide(row)
    classes = decision.classes
    assert any(decision.predicted.slug in each.path for each in classes)
    assert not any(a.slug in b.path for a in classes for b in classes if a is not b)
    confidences = [each.confidence for each in classes]
    assert confidences == sorted(confidences, reverse=True)
    assert sum(confidences) <= 1 + 1e-6


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.integers(1, 80), st.integers(1, 8))
def test_on_the_map_no_image_lies_within_another_types_island(seed, count, types):
    random = np.random.default_rng(seed)
    groups = random.integers(0, types, count)
    points = project(groups, random.random((types, 3))[groups], random.random((count, 6)))
    assert ((points > -1e-9) & (points < 1 + 1e-9)).all()
    assert len(np.unique(points.round(9), axis=0)) == count
    for group in np.unique(groups):
        own, others = points[groups == group], points[groups != group]
        for point in others:
            angles = np.sort(np.arctan2(*(own - point).T))
            assert np.diff(angles, append=angles[0] + 2 * np.pi).max() > np.pi
