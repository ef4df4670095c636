"""Scores where labels differ in depth. Predictions are given, so only the rules are tested."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.index.exact import Index
from learning.metrics import comparison, scoring
from learning.model import Examples, train
from learning.tree import TypeTree, default_tree
from tests.learning.test_decision import probabilities

TREE = TypeTree(replace(node, id=id) for id, node in enumerate(default_tree(), 1))
SLUGS = ["warship", "destroyer", "frigate", "cargo-ship", "tanker"]


def embed_texts(texts):
    return np.ones((len(texts), 4), np.float32) / 2


def allowed_by(slug):
    """Whoever said "warship" names no kinds. Whoever said "cargo ship" also names tankers."""
    below = TREE.covers[TREE.position[slug]]
    return np.append(below & ~(TREE.covers[TREE.position["tanker"]] & (slug != "tanker")), False)


@pytest.fixture(scope="module")
def model():
    return train(TREE, [], Examples.none(len(TREE), 4), embed_texts)


def scores_of(model, *photos):
    """Each photo is its label and its predicted chances."""
    labels, predicted = zip(*photos, strict=True)
    truth, ids = np.array([SLUGS.index(slug) for slug in labels]), np.arange(len(photos))
    embeddings, predicted = embed_texts(labels), np.array(predicted, np.float32)
    allowed = np.array([allowed_by(slug) for slug in labels])
    photos = scoring.LabelledPhotos(SLUGS, truth, embeddings, predicted, ids, allowed)
    index = Index(ids, {"visual": embeddings, "lsa": model.fold_in(predicted), "type": predicted})
    return scoring.score(model, photos, index, truth, ids, embed_texts, k=1)


def test_a_finer_answer_that_the_label_allows_is_right_with_the_whole_types_confidence(model):
    scores = scores_of(
        model,
        ("warship", probabilities(destroyer=0.35, frigate=0.25, tanker=0.4)),
        ("destroyer", probabilities(destroyer=0.95, frigate=0.05)),
    )
    assert (scores["accuracy"], scores["accuracy_among_all"]) == (1, 1)
    assert [row[:2] for row in scores["confusion"][:2]] == [[1, 0], [0, 1]]
    assert [each["confidence"] for each in scores["calibration"]] == pytest.approx([0.6, 0.95])
    assert scores["types"][0]["image_precision"] == 1


@pytest.mark.parametrize(
    ("label", "predicted", "taken_for"),
    [
        ("cargo-ship", probabilities(tanker=1), "tanker"),
        ("destroyer", probabilities(frigate=1), "frigate"),
        ("destroyer", probabilities(submarine=1), "warship"),
        ("tanker", probabilities(destroyer=0.3, frigate=0.3, tanker=0.4), "warship"),
    ],
)
def test_an_answer_that_the_label_rules_out_stays_wrong(model, label, predicted, taken_for):
    scores = scores_of(model, (label, predicted), ("warship", probabilities(warship=1)))
    assert scores["confusion"][SLUGS.index(label)][SLUGS.index(taken_for)] == 1
    assert scores["accuracy"] == 0.5


def test_a_result_that_is_too_coarse_to_judge_is_left_out(model):
    sure, unsure = probabilities(destroyer=1), probabilities(destroyer=0.6, frigate=0.4)
    scores = scores_of(model, ("warship", sure), ("destroyer", sure), ("destroyer", unsure))
    assert scores["types"][1]["image_precision"] == 1


def test_the_only_photo_with_a_finer_label_does_not_lower_precision(model):
    warship, tanker = ("warship", probabilities(destroyer=1)), ("tanker", probabilities(tanker=1))
    scores = scores_of(
        model, warship, warship, tanker, tanker, ("destroyer", probabilities(destroyer=1))
    )
    assert (scores["precision"], scores["types"][1]["image_precision"]) == (1, None)


def test_a_label_has_the_finest_listed_type_that_holds_it(model):
    allowed = np.array([allowed_by(slug) for slug in ("tanker", "gas-carrier", "ferry")])
    allowed[1, TREE.position["gas-carrier"]] = True
    slugs = ["cargo-ship", "tanker", "gas-carrier"]
    assert scoring.labels_among(model, allowed, slugs).tolist() == [1, 2, scoring.UNKNOWN]


@pytest.mark.parametrize(("relabelled", "is_held_back"), [("tanker", False), ("frigate", True)])
def test_a_model_is_not_held_back_for_learning_finer_labels(relabelled, is_held_back):
    def always_right(labels):
        allowed = np.array([allowed_by(slug) for slug in labels])
        vectors = SimpleNamespace(predictions=np.array([probabilities(**{s: 1}) for s in labels]))
        return SimpleNamespace(
            tree=TREE,
            sighting_ids=np.arange(60),
            allowed=allowed,
            vectors=vectors,
            folds=np.arange(60) % 5,
        )

    before = always_right(["cargo-ship"] * 40 + ["tanker"] * 20)
    after = always_right(["cargo-ship"] * 20 + [relabelled] * 20 + ["tanker"] * 20)
    assert bool(comparison.objection(before, after, np.arange(60))) == is_held_back


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1))
def test_a_model_that_keeps_within_the_labels_is_always_right(model, seed):
    random = np.random.default_rng(seed)
    labels = random.choice(SLUGS, 8).tolist()
    weights = [random.random(len(TREE) + 1) * allowed_by(slug) for slug in labels]
    photos = [(slug, each / each.sum()) for slug, each in zip(labels, weights, strict=True)]
    scores = scores_of(model, *photos)
    assert (scores["accuracy"], np.trace(scores["confusion"])) == (1, 8)
    assert scores["calibration_error"] == pytest.approx(0, abs=1e-5)


def voted_model(is_right, folds):
    """Half of its sightings are tankers and half are warships."""
    labels = np.resize(["tanker", "warship"], len(is_right))
    answers = np.where(is_right, labels, np.roll(labels, 1))
    return SimpleNamespace(
        tree=TREE,
        sighting_ids=np.arange(len(labels)),
        allowed=np.array([allowed_by(slug) for slug in labels]),
        vectors=SimpleNamespace(predictions=np.array([probabilities(**{s: 1}) for s in answers])),
        folds=folds,
    )


def test_copies_of_one_photo_count_once_when_models_are_compared():
    ids = np.arange(100)
    groups = np.where(ids < 40, 0, ids)
    before, after = voted_model(ids >= 0, groups % 5), voted_model(ids >= 40, groups % 5)
    assert comparison.objection(before, after, ids)
    assert not comparison.objection(before, after, groups)


def test_a_score_that_near_duplicates_flattered_does_not_hold_the_next_model_back():
    ids = np.arange(200)
    groups = np.where(ids < 100, ids // 2 * 2, ids)
    honest = voted_model(ids >= 100, groups % 5)
    assert comparison.objection(voted_model(ids >= 0, groups % 5), honest, groups)
    assert not comparison.objection(voted_model(ids >= 0, ids % 5), honest, groups)
