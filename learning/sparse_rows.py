"""Matrices with a row a sighting, sparse or factored. A million dense rows take a gigabyte."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse


class RowSource(Protocol):
    """A matrix that may be too large to hold. Indexing it gives rows as an array."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class SparseRows:
    """The matrix `weights @ basis`, or `weights` alone. Indexing it gives dense rows."""

    weights: sparse.csr_array
    basis: np.ndarray | None = None

    @classmethod
    def of(cls, dense: np.ndarray, least: float | np.ndarray = 0) -> "SparseRows":
        """Entries up to `least` are dropped."""
        return cls(sparse.csr_array(np.where(dense > least, dense, dense.dtype.type(0))))

    @classmethod
    def joined(cls, parts: Sequence["SparseRows"]) -> "SparseRows":
        """The parts must have one basis."""
        return cls(sparse.vstack([part.weights for part in parts], format="csr"), parts[0].basis)

    def __len__(self) -> int:
        return self.weights.shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), (self.weights if self.basis is None else self.basis).shape[1]

    def __getitem__(self, rows: Any) -> np.ndarray:
        if isinstance(rows, int | np.integer):
            return self[[rows]][0]
        chosen = self.weights[rows]
        return chosen.toarray() if self.basis is None else chosen @ self.basis

    def take(self, rows: np.ndarray) -> "SparseRows":
        """Those rows, still sparse."""
        return SparseRows(self.weights[rows], self.basis)

    def filled(self, rows: np.ndarray, others: "SparseRows") -> "SparseRows":
        """Those rows, with the next of `others` wherever a row is -1."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        rows = np.where(rows < 0, len(self) - 1 + np.cumsum(rows < 0), rows)
        return SparseRows.joined([self, others]).take(rows)

    def by_column(self, vector: np.ndarray) -> np.ndarray:
        """What each column of `weights` adds to a row's inner product with the vector."""
        return (vector if self.basis is None else self.basis @ vector).astype(np.float32)

    def products(self, rows: np.ndarray, by_column: np.ndarray) -> np.ndarray:
        """These rows' inner products with a vector. For a few rows, SciPy takes far longer."""
        starts = self.weights.indptr[rows]
        lengths = self.weights.indptr[rows + 1] - starts
        row_of_entry = np.repeat(np.arange(len(rows)), lengths)
        entries = (
            np.arange(len(row_of_entry)) + (starts + lengths - np.cumsum(lengths))[row_of_entry]
        )
        terms = self.weights.data[entries] * by_column[self.weights.indices[entries]]
        return np.bincount(row_of_entry, terms, len(rows)).astype(np.float32)

    @cached_property
    def by_columns(self) -> sparse.csc_array:
        """Short rows of uneven length make a pass by rows several times slower."""
        return self.weights.tocsc()
