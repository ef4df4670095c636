"""What training takes from tagging, and what it gives back. For jobs: it loads SciPy."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from core.database import sql
from core.database.locks import write_lock
from learning.consensus import priority
from learning.consensus.vote_arrays import Flags, Floats, Indexes
from learning.tree import TypeTree
from tagging.consensus.loading import NO_SHIP_ID, type_ids
from tagging.consensus.recompute import read_predictions, recompute_consensus
from tagging.models import QueueEntry
from tagging.queue import entries
from tagging.review.dashboard import stored_figures

PREDICTED = ("prediction", "suggestions", "predicted_id", "look", "priority")
STORED_OUTCOMES = 12
SMALLEST_STORED = 0.002
WORTH_A_WRITE = 0.02
CHUNK_IMAGES = 5000
LOOK_BITS, LOOK_SAMPLE = 12, 2000


@dataclass(frozen=True)
class Labels:
    """People's word on every voted image. Columns are the tree's positions."""

    tree: TypeTree
    image_ids: Indexes  # Ascending.
    # The partial label: outcomes that the image may be, a parent's column being its "other" child.
    # Children that the voters would have named are already left out.
    allowed: Flags
    # Each named type's share, conditions included. A row sums to 1 less its share of "not a ship".
    mixture: sparse.csr_array
    label: Indexes  # The likeliest named type; len(tree) for "not a ship".
    weight: Floats  # P(the label is right).
    not_a_ship: Flags
    is_blind: Flags  # Ruled, or voted on by someone who saw no suggestion: fit for calibration.


def training_labels() -> Labels:
    """Bring the consensus up to date and return it."""
    tally, consensus = recompute_consensus()
    ballots = tally.ballots
    blind = np.isin(np.arange(ballots.images), ballots.image[ballots.suggested < 0])
    return Labels(
        tree=tally.tree,
        image_ids=tally.image_ids,
        allowed=consensus.allowed[:, :-1],
        mixture=consensus.mixture[:, :-1],
        label=consensus.label,
        weight=consensus.confidence,
        not_a_ship=consensus.label == len(tally.tree),
        is_blind=blind | consensus.is_ruled,
    )


def store_predictions(
    tree: TypeTree, image_ids: Indexes, probabilities: Floats, embeddings: Floats | None = None
) -> None:
    """Fill suggestions, queue order, grids and probable mislabels. Call it outside a transaction.

    `probabilities` is images x outcomes and must be out-of-fold for voted images. A last column for
    "not a ship" is optional. `embeddings` is read a slice at a time, so it may be memory-mapped.
    """
    with write_lock():
        entries.admit_new_images()
    uses = dict(stored_figures()["votes_by_type"])
    vocabulary = priority.Vocabulary(np.array([uses.get(id, 0) for id in type_ids(tree)]), tree)
    axes = None if embeddings is None or not len(image_ids) else _look_axes(embeddings)
    has_moved = False
    for first in range(0, len(image_ids), CHUNK_IMAGES):
        rows = slice(first, first + CHUNK_IMAGES)
        prediction = np.zeros((len(image_ids[rows]), len(tree) + 1), np.float32)
        prediction[:, : probabilities.shape[1]] = probabilities[rows]
        looks = np.zeros(len(prediction), dtype=int)
        if embeddings is not None and axes is not None:
            bits = (np.asarray(embeddings[rows], np.float32) - axes[0]) @ axes[1] > 0
            looks = bits @ (1 << np.arange(bits.shape[1])[::-1])
        ids = np.asarray(image_ids[rows]).tolist()
        changes = list(_changes(vocabulary, ids, prediction, looks))
        sql.update(QueueEntry, PREDICTED, changes)
        has_moved |= bool(changes)
    if has_moved:
        recompute_consensus()


def _changes(
    vocabulary: priority.Vocabulary, image_ids: list[int], prediction: Floats, looks: Indexes
) -> Iterator[tuple[Any, ...]]:
    tree, ids = vocabulary.tree, type_ids(vocabulary.tree)
    before = {
        row[0]: row[1:]
        for row in sql.run(
            "SELECT image_id, prediction, COALESCE(predicted_id, 0), look, priority,"
            " status = 'untagged' FROM tagging_queueentry"
            f" WHERE image_id IN {sql.id_list(image_ids)}"
        )
    }
    stored, *columns = zip(*(before.get(id, (None, 0, 0, 0, 0)) for id in image_ids), strict=True)
    old_type, old_look, old_priority, is_untagged = map(np.array, columns)
    labels, chances = priority.suggest(prediction, vocabulary)
    risk = priority.of_unvoted(prediction, vocabulary) + entries.shuffle(np.array(image_ids))
    order = np.where(is_untagged, risk, old_priority)
    moved = np.abs(read_predictions(stored, tree) - prediction).max(axis=1)
    rows = np.flatnonzero(
        (np.maximum(moved, np.abs(order - old_priority)) > WORTH_A_WRITE)
        | (ids[labels[:, 0]] != old_type)
        | (looks != old_look)
    )
    likeliest = np.argsort(-prediction[rows], axis=1, kind="stable")[:, :STORED_OUTCOMES]
    kept = np.take_along_axis(prediction[rows], likeliest, 1)
    for row, outcomes, suggestions in zip(
        rows.tolist(),
        _pairs(ids[likeliest], kept, SMALLEST_STORED),
        _pairs(ids[labels[rows]], chances[rows], 0),
        strict=True,
    ):
        yield (
            image_ids[row],
            json.dumps(outcomes),
            json.dumps([pair for pair in suggestions if pair[0] != NO_SHIP_ID]),
            suggestions[0][0] or None,
            int(looks[row]),
            float(order[row]),
        )


def _pairs(ids: Indexes, chances: Floats, least: float) -> Iterator[list[tuple[int, float]]]:
    for row in zip(ids.tolist(), chances.astype(float).round(3).tolist(), strict=True):
        yield [pair for pair in zip(*row, strict=True) if pair[1] >= least]


def _look_axes(embeddings: Floats) -> tuple[Floats, Floats]:
    """The centre and main directions of the first images, which later imports do not move."""
    sample = np.asarray(embeddings[:LOOK_SAMPLE], np.float32)
    centre = sample.mean(axis=0)
    sample = sample - centre
    axes = np.random.default_rng(0).standard_normal((sample.shape[1], LOOK_BITS), np.float32)
    for _ in range(8):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    return centre, axes
