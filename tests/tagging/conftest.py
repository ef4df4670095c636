import numpy as np
import pytest

from kb.models import ShipType
from kb.types.tagset import load_tree
from tagging import casting
from tagging.queue import leases
from tagging.training.predictions import store_predictions


@pytest.fixture(autouse=True)
def _no_dice(monkeypatch):
    """Blind and gold images come only in tests that ask for them."""
    for share in ("BLIND_SHARE", "GOLD_SHARE", "NEWCOMER_GOLD_SHARE"):
        monkeypatch.setattr(leases, share, 0)


@pytest.fixture
def types(db):
    return ShipType.objects.in_bulk(field_name="slug")


@pytest.fixture
def people(make_user):
    return [make_user(name) for name in ("ann", "bob", "cy")]


@pytest.fixture
def vote(people):
    """`vote(image, "tanker", "ferry+shipwreck")` casts a vote each for Ann, Bob and Cy in turn."""

    def cast(image, *answers):
        for person, answer in zip(people, answers, strict=False):
            if answer in ("skip", "not-a-ship"):
                casting.cast(person, image.id, verdict=answer)
            else:
                casting.cast(person, image.id, answer.split("+"))

    return cast


@pytest.fixture
def predict(db):
    """`predict({image: {"tanker": 0.9, "ferry": 0.1}})` is what a training would hand over."""

    def store(predictions, embeddings=None):
        tree = load_tree()
        probabilities = np.zeros((len(predictions), len(tree)))
        for row, predicted in enumerate(predictions.values()):
            for slug, probability in predicted.items():
                probabilities[row, tree.position[slug]] = probability
        ids = np.array([image.id for image in predictions])
        store_predictions(tree, ids, probabilities, embeddings)

    return store
