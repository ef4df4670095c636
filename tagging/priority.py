"""Which image to ask about next, when to stop, and what to suggest. It needs no Django.

The *risk* of an image is the probability that its present label is wrong, given its votes and the
model's out-of-fold prediction. That label is the consensus where there are votes, and else the
prediction. A vote is worth most where the risk is highest.
"""

from dataclasses import dataclass

import numpy as np

from kb.tree import TypeTree
from tagging.ballots import Flags, Floats, Indexes, label_conditions, label_covers
from tagging.consensus import Consensus
from tagging.dawid_skene import normalised

SETTLED_RISK = 0.03
MOST_VOTES = 7  # After that an admin decides.
MODEL_SLIPS = 0.02  # However sure the model is, it is given this chance of having no idea.
SUSPECT_BELOW = 0.1
SUGGESTIONS = 5


@dataclass(frozen=True)
class Need:
    risk: Floats
    priority: Floats
    is_settled: Flags
    wants_vote: Flags
    is_suspect: Flags  # The model thinks that the consensus is wrong.
    asks_blind: Flags


def of_voted(consensus: Consensus, prediction: Floats, people: Indexes, tree: TypeTree) -> Need:
    """`prediction` is images x outcomes, all zeros where there is none; `people` counts votes."""
    covers = label_covers(tree)
    is_predicted = prediction.any(axis=1)
    tags = consensus.tags.toarray() > 0
    classes = tags & ~label_conditions(tree)
    right = np.where(classes.any(axis=1, keepdims=True), classes, tags).astype(np.float32) @ covers
    # The model does not know that a wreck may be tagged as what it once was.
    agreed = (prediction * (tags.astype(np.float32) @ covers > 0)).sum(axis=1)
    expected = prediction + MODEL_SLIPS * consensus.fit.prior
    belief = normalised(consensus.likelihood * expected)
    risk = np.clip(1 - (belief * (right > 0)).sum(axis=1), 0, 1)
    # A person must have looked: an import source and the model may share a mistake.
    is_settled = consensus.is_ruled | ((risk < SETTLED_RISK) & (people > 0))
    return Need(
        risk=risk,
        priority=risk / np.maximum(people - 2, 1),
        is_settled=is_settled,
        wants_vote=~is_settled & (people < MOST_VOTES),
        is_suspect=is_predicted & (agreed < SUSPECT_BELOW) & ~consensus.is_ruled,
        # Once the model has been contradicted, a vote that echoes it would decide nothing.
        asks_blind=is_predicted & (people > 0) & (consensus.is_split | (agreed < 0.5)),
    )


def of_unvoted(prediction: Floats, tree: TypeTree) -> Floats:
    """The priority of images that have only a prediction."""
    return 1 - suggest(prediction, tree)[1][:, 0]


def suggest(prediction: Floats, tree: TypeTree) -> tuple[Indexes, Floats]:
    """Each image's best labels, with their probabilities.

    First comes the narrowest label that is more likely right than not: "warship", if the model
    cannot tell a frigate from a destroyer.
    """
    covers = label_covers(tree)
    chance = np.minimum(prediction @ covers.T.astype(np.float32), 1)
    breadth = covers.sum(axis=1)
    first = np.where(chance > 0.5, 2 + 1 / breadth, prediction).argmax(axis=1)
    # A parent earns a key of its own only for what its likeliest child leaves.
    merit = chance.copy()
    for parent in np.flatnonzero(breadth > 1):
        below = covers[parent] & (np.arange(len(covers)) != parent)
        merit[:, parent] -= chance[:, below].max(axis=1)
    merit[np.arange(len(first)), first] = 2
    labels = np.argsort(-merit, axis=1, kind="stable")[:, :SUGGESTIONS]
    return labels, np.take_along_axis(chance, labels, axis=1)
