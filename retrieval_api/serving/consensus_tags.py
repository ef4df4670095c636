"""The current consensus tags. A model knows only those of the day that it was trained.

In raw SQL: every search reads its results' tags, and a filter by type reads them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from core.database import sql
from learning.tree import TypeTree
from tagging.consensus.loading import NO_SHIP_ID
from tagging.models import ConsensusTag

TABLE = ConsensusTag._meta.db_table


def tags_of(sighting_ids: Sequence[int], tree: TypeTree) -> dict[int, list[int]]:
    """Outcomes of the tree by sighting id, likeliest first. Untagged sightings are left out."""
    outcomes, tags = _outcomes_by_id(tree), dict[int, list[int]]()
    for sighting_id, type_id in sql.run(
        f"SELECT sighting_id, COALESCE(type_id, {NO_SHIP_ID}) FROM {TABLE}"
        f" WHERE sighting_id IN {sql.id_list(sighting_ids)} ORDER BY sighting_id, rank"
    ):
        if type_id in outcomes:
            tags.setdefault(sighting_id, []).append(outcomes[type_id])
    return tags


@dataclass(frozen=True, eq=False)
class TagTable:
    """A copy of all consensus tags: a row of id, sighting id and type id for each, by id."""

    rows: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.int64))

    def caught_up(self) -> "TagTable":
        """This table if it is current, which takes one query; else a current one.

        Tags change by being replaced, so new ids show most changes, and the count shows the rest.
        Only merging types edits a tag in place: start with an empty table after that.
        """
        known = int(self.rows[-1, 0]) if len(self.rows) else 0
        [(count, newest)] = sql.run(
            f"SELECT (SELECT COUNT(*) FROM {TABLE}), (SELECT COALESCE(MAX(id), 0) FROM {TABLE})"
        )
        if (count, newest) == (len(self.rows), known):
            return self
        new = _rows_after(known)
        rows = np.vstack([self.rows[~np.isin(self.rows[:, 1], new[:, 1])], new])
        return TagTable(rows if len(rows) == count else _rows_after(0))

    def in_tree(self, tree: TypeTree) -> tuple[np.ndarray, np.ndarray]:
        """Each tag's sighting id, and its outcome, which is -1 for a type that the tree lacks."""
        _, sighting_ids, type_ids = self.rows.T
        outcomes = np.full(len(type_ids), -1)
        for type_id, outcome in _outcomes_by_id(tree).items():
            outcomes[type_ids == type_id] = outcome
        return sighting_ids, outcomes


def _outcomes_by_id(tree: TypeTree) -> dict[int, int]:
    return tree.position_of_id | {NO_SHIP_ID: len(tree)}


def _rows_after(id: int) -> np.ndarray:
    columns = f"id, sighting_id, COALESCE(type_id, {NO_SHIP_ID})"
    return sql.integers(f"SELECT {columns} FROM {TABLE} WHERE id > %s ORDER BY id", id, columns=3)
