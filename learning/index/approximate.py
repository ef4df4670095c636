"""Rank a large catalogue without reading all its embeddings.

The LSA and type spaces are sparse, so a probe without a visual part is still ranked exactly.
Otherwise lists of embeddings are scanned, the most promising first, until no other could well hold
a better image. The best are then scored again from the stored embeddings. So a score is always
exact, but an image may be missed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from learning.index.exact import DECIMALS, SPACES, Index, QueryVector
from learning.index.inverted_lists import Lists
from learning.sparse_rows import RowSource, SparseRows

FEW_ELIGIBLE = 1000  # Scoring these one by one is quicker than finding them in the lists.
TIERS, LATER_TIERS = (32, 96, 384, 2048), 8192
SPARE = 12  # A tier is chosen from this many more, since the codes' products are a little off.
FIRST_LISTS = 4
MOST_MISSED = 0.0005  # Of a tier, were products spread normally round their lists' centres.
LEAST_EXTREME = 0.1
STRIDE = 64

Ranking = tuple[np.ndarray, np.ndarray]
Meaning = tuple[SparseRows, np.ndarray]  # A space, and what each of its columns adds to a score.


@dataclass(frozen=True, eq=False)
class ApproximateIndex(Index):
    visual: RowSource  # type: ignore[assignment]
    lsa: SparseRows  # type: ignore[assignment]
    type: SparseRows  # type: ignore[assignment]
    lists: Lists
    rows_of_members: np.ndarray  # -1 for an image that is gone. Later members are newer than this.
    has_captions: bool

    def rank(self, probe: QueryVector, top: int, eligible: np.ndarray | None = None) -> Ranking:
        eligible = np.ones(len(self), bool) if eligible is None else eligible
        query, spaces = (
            probe.visual.astype(np.float32),
            ((self.lsa, probe.lsa), (self.type, probe.type)),
        )
        meanings = [(space, space.by_column(vector)) for space, vector in spaces if vector.any()]
        if not top or np.count_nonzero(eligible) <= FEW_ELIGIBLE:
            return self._exactly(query, meanings, np.flatnonzero(eligible & bool(top)), top)
        if not query.any():
            return self._by_meaning(meanings, top, eligible)
        tiers = []
        for tier in self._tiers(query, meanings, eligible):
            tiers.append(tier)
            if sum(len(rows) for rows, _ in tiers) >= top:
                break
        rows, scores = map(np.concatenate, zip(*tiers, strict=True))
        return rows[:top], scores[:top]

    def parts(self, probe: QueryVector, rows: np.ndarray) -> np.ndarray:
        parts = np.zeros((len(rows), len(SPACES)), np.float32)
        for number, name in enumerate(SPACES):
            if (vector := getattr(probe, name)).any():
                space = getattr(self, name)
                if isinstance(space, SparseRows):
                    parts[:, number] = space.products(rows, space.by_column(vector))
                else:
                    parts[:, number] = space[rows] @ vector
        return parts

    def prepare(self) -> None:
        """Do now what the first searches would have to."""
        _ = self.extremes, self.lsa.by_columns, self.type.by_columns

    @cached_property
    def extremes(self) -> tuple[np.ndarray, dict[SparseRows, csr_array]]:
        """Each list's images that have the most of some type or tag, as their lists and their rows.

        A score is linear in those shares, so one of these has about the best of its list.
        """
        homes = np.zeros(len(self), np.int64)
        members = np.flatnonzero(self.rows_of_members >= 0)
        homes[self.rows_of_members[members]] = self.lists.homes[members]
        chosen = []
        for space in (self.lsa, self.type):
            by_columns = space.by_columns
            for column in range(min(self.type.shape[1], by_columns.shape[1])):
                part = slice(*by_columns.indptr[column : column + 2])
                shares, rows = by_columns.data[part], by_columns.indices[part]
                most = np.full(len(self.lists), LEAST_EXTREME, np.float32)
                np.maximum.at(most, homes[rows], shares)
                rows = rows[shares == most[homes[rows]]]
                chosen.append(rows[np.unique(homes[rows], return_index=True)[1]])
        rows = np.unique(np.concatenate(chosen))
        return homes[rows], {space: space.weights[rows] for space in (self.lsa, self.type)}

    def _tiers(
        self, query: np.ndarray, meanings: list[Meaning], eligible: np.ndarray
    ) -> Iterator[Ranking]:
        """The ranking in ever longer pieces, which do not depend on how many are asked for.

        So pages neither repeat nor skip an image.
        """
        for size in chain(TIERS, repeat(LATER_TIERS)):
            shortlist = self._shortlist(query, meanings, eligible, size)
            if self.has_captions and meanings:
                # One caption may match in a list that promises nothing.
                matches = self._by_meaning(meanings, size + 8 * SPARE, eligible)[0]
                shortlist = np.union1d(shortlist, matches)
            tier = self._exactly(query, meanings, shortlist, size)
            yield tier
            if len(tier[0]) < size:
                return
            eligible = eligible.copy()
            eligible[tier[0]] = False

    def _shortlist(
        self, query: np.ndarray, meanings: list[Meaning], eligible: np.ndarray, size: int
    ) -> np.ndarray:
        """A few more than `size` rows, which are the best by the codes in the lists."""
        centres, most_meant = self.lists.centres @ query, self._most_meant(meanings)
        order = np.argsort(-(centres + most_meant))
        promise = (centres + most_meant)[order]
        rows, guesses, least = np.zeros(0, int), np.zeros(0, np.float32), -np.inf
        scanned, worthy, spread = 0, len(order), 10.0**-DECIMALS
        while scanned < worthy:
            numbers = order[scanned : min(worthy, max(FIRST_LISTS, 4 * scanned))]
            scanned += len(numbers)
            members, products = self.lists.scan(query, numbers, len(self.rows_of_members))
            homes = self.lists.homes[members]
            if len(members) > 1:
                spread = float(np.std(products - centres[homes])) or spread
            hopeful = products + most_meant[homes] >= least - spread
            found, products = self.rows_of_members[members[hopeful]], products[hopeful]
            found, products = found[kept := (found >= 0) & eligible[found]], products[kept]
            guesses = np.append(guesses, products + _meant(meanings, found))
            rows, guesses = self.best(np.append(rows, found), guesses, size + SPARE)
            if len(rows) >= size:
                least = guesses[size - 1]
                better = ndtr((promise[::-1] - least) / spread) * len(self) / len(order)
                worthy = int(np.count_nonzero(better.cumsum() > MOST_MISSED * size))
        return rows

    def _most_meant(self, meanings: list[Meaning]) -> np.ndarray:
        """For each list, about the most that the LSA and type spaces add to a member's score."""
        homes, extremes = self.extremes
        most = np.zeros(len(self.lists), np.float32)
        if meanings:
            np.maximum.at(most, homes, sum(extremes[s] @ columns for s, columns in meanings))
        return most

    def _by_meaning(self, meanings: list[Meaning], top: int, eligible: np.ndarray) -> Ranking:
        """Exactly, by the LSA and type spaces alone."""
        parts = [space.by_columns @ columns for space, columns in meanings]
        scores = sum(parts[1:], parts[0]) if parts else np.zeros(len(self), np.float32)
        # The best of a sample set a floor that spares most rows the sorting.
        sample = scores[::STRIDE][eligible[::STRIDE]]
        floor = np.sort(sample)[-top] - 10.0**-DECIMALS if len(sample) >= top else -np.inf
        rows = np.flatnonzero((scores >= floor) & eligible)
        return self.best(rows, scores[rows], top)

    def _exactly(
        self, query: np.ndarray, meanings: list[Meaning], rows: np.ndarray, top: int
    ) -> Ranking:
        scores = _meant(meanings, rows)
        if query.any():
            # Unlike a matrix product, this rounds equal rows alike, so that they tie.
            scores += np.vecdot(self.visual[rows], query)
        return self.best(rows, scores, top)


def _meant(meanings: list[Meaning], rows: np.ndarray) -> np.ndarray:
    """What the LSA and type spaces add to these rows' scores."""
    scores = np.zeros(len(rows), np.float32)
    for space, columns in meanings:
        scores += space.products(rows, columns)
    return scores
