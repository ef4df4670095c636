"""Whether a new model is clearly worse than the published one."""

import numpy as np

from learning.arrays import positions
from learning.consensus.vote_arrays import label_covers
from learning.model import Model
from learning.tree import TypeTree

FEWEST_GROUPS = 20
LEAST_DROP = 0.05
STANDARD_ERRORS = 3


def carried_over(old: TypeTree, new: TypeTree) -> np.ndarray:
    """Old outcomes x new outcomes.

    A type that is gone falls to the type that it was merged into, which has its label as a
    synonym, or else to its nearest remaining ancestor.
    """
    heirs = {
        name.casefold(): position for position, node in enumerate(new) for name in node.synonyms
    }
    new_positions = {
        n.slug: new.position_of_id.get(n.id, heirs.get(n.label.casefold())) for n in old
    }
    outcome_map = np.zeros((len(old) + 1, len(new) + 1), np.float32)
    outcome_map[-1, -1] = 1
    for position, slug in enumerate(old.slugs):
        if remaining := [
            new_positions[step] for step in old.path(slug) if new_positions[step] is not None
        ]:
            outcome_map[position, remaining[-1]] = 1
    return outcome_map


def objection(published: Model, candidate: Model, groups: np.ndarray) -> str:
    """Why the candidate should be held back; empty if it should not.

    Both are scored out-of-fold on the sightings that both had votes for, so adding hard ones or
    making labels more exact costs nothing. Where the votes have changed sides, the candidate must
    do well by the old ones and by the new. `groups` has the group of each of the candidate's
    sightings, and a group counts once.
    """
    old_rows = np.flatnonzero(published.allowed.any(axis=1))
    new_rows = positions(candidate.sighting_ids, published.sighting_ids[old_rows])
    old_rows, new_rows = old_rows[new_rows >= 0], new_rows[new_rows >= 0]
    outcome_map = carried_over(published.tree, candidate.tree)
    survives = np.array([n.id in candidate.tree.position_of_id for n in published.tree] + [True])
    old_labels = (published.allowed[old_rows] & survives).astype(np.float32) @ outcome_map > 0
    new_labels = candidate.allowed[new_rows]
    both = old_labels.any(axis=1) & new_labels.any(axis=1)
    both[both] = _is_held_out_whole(groups[new_rows[both]], published.folds[old_rows[both]])
    _, group_of, sizes = np.unique(groups[new_rows[both]], return_inverse=True, return_counts=True)
    if len(sizes) < FEWEST_GROUPS:
        return ""
    old_rows, new_rows, old_labels, new_labels = (
        old_rows[both],
        new_rows[both],
        old_labels[both],
        new_labels[both],
    )
    was_right = _is_right(published.vectors.predictions[old_rows], published.allowed[old_rows])
    # A label agrees with any below it, even one that its voters were thought to have ruled out.
    below = old_labels.astype(np.float32) @ label_covers(candidate.tree) > 0
    agree = (below & new_labels).any(axis=1, keepdims=True)
    for labels in (old_labels, new_labels):
        labels = np.where(agree, old_labels | new_labels, labels)
        is_right = _is_right(candidate.vectors.predictions[new_rows], labels)
        drops = np.bincount(group_of, was_right.astype(float) - is_right) / sizes
        if drops.mean() > max(LEAST_DROP, STANDARD_ERRORS * drops.std() / np.sqrt(len(drops))):
            return (
                f"Held back: on the {len(is_right):,} images that it shares with the published "
                f"model, held-out accuracy fell from {was_right.mean():.3f} to "
                f"{is_right.mean():.3f}."
            )
    return ""


def _is_held_out_whole(groups: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """False for a group that was found since the fit: its members flattered each other's scores."""
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    return np.bincount(group_of, folds != folds[first][group_of])[group_of] == 0


def _is_right(predictions: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Whether the label is likelier than the rest of the outcomes that any label allows."""
    rivals = allowed.any(axis=0) & ~allowed
    return (predictions * allowed).sum(axis=1) > (predictions * rivals).sum(axis=1)
