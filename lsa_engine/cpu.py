"""Sparse and dense products on all cores, from one pool of threads."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from lsa_engine.threads import CORES, all_cores, in_parallel, release_freed_memory

# What a thread must be given to repay the hand-over.
BAND_ENTRIES = 50_000
BAND_MULTIPLICATIONS = 5_000_000

LARGE_ENTRIES = 1_000_000  # Preparing such a matrix leaves tens of megabytes of freed memory.
PANEL_COLUMNS = 32  # A wider block is multiplied in panels, which stay in the cache.


class Cpu:
    name = "cpu"
    xp: Any = np

    def running(self) -> AbstractContextManager[None]:
        return all_cores()

    def load(self, matrix: sparse.csr_array) -> sparse.csr_array:
        return matrix

    def to_host(self, array: np.ndarray) -> np.ndarray:
        return array

    def matmul(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """left @ right, with the longest dimension shared out among the threads."""
        (height, inner), width = left.shape, right.shape[1]
        count = min(CORES, 1 + height * inner * width // BAND_MULTIPLICATIONS)
        longest = max(height, inner, width)
        parts = [slice(longest * i // count, longest * (i + 1) // count) for i in range(count)]
        if longest == inner:
            return np.sum(in_parallel(lambda part: left[:, part] @ right[part], parts), axis=0)
        product = np.empty((height, width), np.float32)
        if longest == height:
            in_parallel(lambda part: np.matmul(left[part], right, out=product[part]), parts)
        else:
            in_parallel(lambda part: np.matmul(left, right[:, part], out=product[:, part]), parts)
        return product

    def multiplier(self, matrix: Any) -> Callable[[np.ndarray], np.ndarray]:
        """The function block -> matrix @ block, for a CSR or CSC matrix.

        Each thread takes a band of rows. The band is stored by columns, because SciPy's loop then
        never waits for the sum it has just written: that is up to twice as fast.
        """
        bands = in_parallel(lambda rows: (rows, matrix[rows].tocsc()), _cut(matrix))
        if matrix.nnz > LARGE_ENTRIES:
            release_freed_memory()

        def fill(product: np.ndarray, panel: np.ndarray) -> None:
            in_parallel(lambda band: np.copyto(product[band[0]], band[1] @ panel), bands)

        def times(block: np.ndarray) -> np.ndarray:
            product = np.empty((matrix.shape[0], block.shape[1]), np.float32)
            for left in range(0, block.shape[1], PANEL_COLUMNS):
                columns = slice(left, left + PANEL_COLUMNS)
                fill(product[:, columns], np.ascontiguousarray(block[:, columns]))
            return product

        return times


def _cut(matrix: Any) -> list[slice]:
    """Bands of rows that cost about the same."""
    count = min(CORES, 1 + matrix.nnz // BAND_ENTRIES)
    # A row costs about as much to write as two entries do to multiply.
    cost = np.cumulative_sum(matrix.count_nonzero(axis=1) + 2, include_initial=True)
    cuts = np.searchsorted(cost, np.linspace(0, cost[-1], count + 1))
    return [slice(top, bottom) for top, bottom in pairwise(cuts)]
