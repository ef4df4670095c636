"""Find perceptual hashes that differ in few bits, without comparing all pairs.

Two 64-bit hashes within seven bits of each other differ by at most one bit in one of their four
16-bit quarters, so each hash is compared only with those in 4 x 17 buckets.
"""

import numpy as np
from numpy.typing import NDArray

MOST_BITS = 6
PROBES = np.array([0, *(1 << bit for bit in range(16))])
CHUNK = 2000

Integers = NDArray[np.int64]


def nearest_earlier(hashes: Integers, rows: Integers) -> tuple[Integers, Integers, Integers]:
    """Those of the rows that have a near hash before them, that earlier row, and the distance."""
    # Equal hashes are searched once, or a thousand blank frames would make a million pairs.
    distinct, first, value = np.unique(
        hashes.view(np.uint64), return_index=True, return_inverse=True
    )
    none = (MOST_BITS + 1) * len(hashes)
    best = np.where(first[value[rows]] < rows, first[value[rows]], none)  # Distance x n + row.
    searched = np.flatnonzero(best == none)
    for quarter in distinct.view(np.uint16).reshape(-1, 4).T:
        order = np.argsort(quarter, kind="stable")
        starts = np.searchsorted(quarter[order], np.arange(2**16 + 1))
        for start in range(0, len(searched), CHUNK):
            queries = searched[start : start + CHUNK]
            buckets = (quarter[value[rows[queries]], None] ^ PROBES).ravel()
            sizes = starts[buckets + 1] - starts[buckets]
            offsets = np.repeat(starts[buckets] - (np.cumsum(sizes) - sizes), sizes)
            other = order[np.arange(sizes.sum()) + offsets]
            query = np.repeat(np.repeat(queries, len(PROBES)), sizes)
            distance = np.bitwise_count(distinct[other] ^ distinct[value[rows[query]]])
            near = np.flatnonzero((distance <= MOST_BITS) & (first[other] < rows[query]))
            rank = distance[near].astype(np.int64) * len(hashes) + first[other[near]]
            np.minimum.at(best, query[near], rank)
    found = best < none
    distances, earlier = np.divmod(best[found], max(len(hashes), 1))
    return rows[found], earlier, distances
