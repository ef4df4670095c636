"""Whether a new model is clearly worse than the published one."""

import numpy as np

from learning.consensus.vote_arrays import label_covers
from learning.model import Model
from learning.sparse_rows import positions
from learning.tree import TypeTree

FEWEST_IMAGES = 20
LEAST_DROP = 0.05
STANDARD_ERRORS = 3


def carried_over(old: TypeTree, new: TypeTree) -> np.ndarray:
    """Old outcomes x new outcomes.

    A type that is gone falls to the type that it was merged into, which has its label as a
    synonym, or else to its nearest remaining ancestor.
    """
    heirs = {name.casefold(): place for place, node in enumerate(new) for name in node.synonyms}
    places = {n.slug: new.position_of_id.get(n.id, heirs.get(n.label.casefold())) for n in old}
    moves = np.zeros((len(old) + 1, len(new) + 1), np.float32)
    moves[-1, -1] = 1
    for position, slug in enumerate(old.slugs):
        if remaining := [places[step] for step in old.path(slug) if places[step] is not None]:
            moves[position, remaining[-1]] = 1
    return moves


def objection(published: Model, candidate: Model) -> str:
    """Why the candidate should be held back; empty if it should not.

    Both are scored out-of-fold on the images that both had votes for, so adding hard images or
    making labels more exact costs nothing. Where the votes have changed sides, the candidate must
    do well by the old ones and by the new.
    """
    then = np.flatnonzero(published.allowed.any(axis=1))
    now = positions(candidate.image_ids, published.image_ids[then])
    then, now = then[now >= 0], now[now >= 0]
    moves = carried_over(published.tree, candidate.tree)
    survives = np.array([n.id in candidate.tree.position_of_id for n in published.tree] + [True])
    old_labels = (published.allowed[then] & survives).astype(np.float32) @ moves > 0
    new_labels = candidate.allowed[now]
    both = old_labels.any(axis=1) & new_labels.any(axis=1)
    if both.sum() < FEWEST_IMAGES:
        return ""
    then, now, old_labels, new_labels = then[both], now[both], old_labels[both], new_labels[both]
    was_right = _is_right(published.places.predictions[then], published.allowed[then])
    # A label agrees with any below it, even one that its voters were thought to have ruled out.
    below = old_labels.astype(np.float32) @ label_covers(candidate.tree) > 0
    agree = (below & new_labels).any(axis=1, keepdims=True)
    for labels in (old_labels, new_labels):
        labels = np.where(agree, old_labels | new_labels, labels)
        is_right = _is_right(candidate.places.predictions[now], labels)
        drops = was_right.astype(float) - is_right
        if drops.mean() > max(LEAST_DROP, STANDARD_ERRORS * drops.std() / np.sqrt(len(drops))):
            return (
                f"Held back: on the {len(drops):,} images that it shares with the published model, "
                f"held-out accuracy fell from {was_right.mean():.3f} to {is_right.mean():.3f}."
            )
    return ""


def _is_right(predictions: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Whether the label is likelier than the rest of the outcomes that any label allows."""
    rivals = allowed.any(axis=0) & ~allowed
    return (predictions * allowed).sum(axis=1) > (predictions * rivals).sum(axis=1)
