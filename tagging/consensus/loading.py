"""Read all votes and rulings into arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.database import sql
from kb.types.tagset import load_tree
from learning.consensus.vote_arrays import BLIND, Indexes, VoteArrays, marks
from learning.tree import TypeTree
from tagging.models import SOURCE_PREFIX, Annotator

NO_SHIP_ID = 0


@dataclass(frozen=True)
class LoadedVotes:
    tree: TypeTree
    ballots: VoteArrays
    sighting_ids: Indexes  # Ascending, one for each of the ballots' images.
    annotator_ids: Indexes

    @property
    def people(self) -> Indexes:
        """How many people voted on each image."""
        by_person = ~self.ballots.is_source[self.ballots.annotator]
        return np.bincount(self.ballots.image[by_person], minlength=len(self.sighting_ids))


def load_tally() -> LoadedVotes:
    votes = sql.integers(
        "SELECT v.id, sighting_id, annotator_id, COALESCE(suggested_id, -1), COALESCE(type_id, 0),"
        " CASE via WHEN 'grid' THEN 1 ELSE 0 END"
        " FROM tagging_vote v LEFT JOIN tagging_votetag t ON t.vote_id = v.id"
        " WHERE verdict IN ('tags', 'not-a-ship')",
        columns=6,
    )
    rulings = sql.integers(
        "SELECT sighting_id, COALESCE(type_id, 0)"
        " FROM tagging_ruling LEFT JOIN tagging_rulingtag ON ruling_id = sighting_id",
        columns=2,
    )
    # Read last, so that it has every type in the votes but one that was merged away just now.
    tree = load_tree()
    votes = votes[labels_of(votes[:, 4], tree) != BLIND]
    rulings = rulings[labels_of(rulings[:, 1], tree) != BLIND]
    _, first, vote = np.unique(votes[:, 0], return_index=True, return_inverse=True)
    sighting_ids = np.union1d(votes[:, 1], rulings[:, 0])
    annotator_ids, annotator = np.unique(votes[first, 2], return_inverse=True)
    sources = Annotator.objects.filter(name__startswith=SOURCE_PREFIX).values_list("id", "name")
    width = len(tree) + 1
    ballots = VoteArrays(
        image=np.searchsorted(sighting_ids, votes[first, 1]),
        annotator=annotator,
        named=marks(vote, labels_of(votes[:, 4], tree), (len(first), width)),
        suggested=labels_of(votes[first, 3], tree),
        is_ticked=votes[first, 5] == 1,
        is_source=np.isin(annotator_ids, [id for id, n in sources if n.startswith(SOURCE_PREFIX)]),
        ruled=marks(
            np.searchsorted(sighting_ids, rulings[:, 0]),
            labels_of(rulings[:, 1], tree),
            (len(sighting_ids), width),
        ),
    )
    return LoadedVotes(tree, ballots, sighting_ids, annotator_ids)


def type_ids(tree: TypeTree) -> Indexes:
    """Each label's key in the database."""
    return np.array([*(node.id for node in tree), NO_SHIP_ID])


def labels_of(ids: ArrayLike, tree: TypeTree) -> Indexes:
    """The label of each key, or BLIND for one that is not in the tree."""
    known = type_ids(tree)
    label = np.full(known.max() + 2, BLIND)
    label[known] = np.arange(len(known))
    return label[np.minimum(np.asarray(ids, dtype=int), len(label) - 1)]
