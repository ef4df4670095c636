"""A sparse matrix that is only ever read by rows. SciPy's would cost a web process its import."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np


@dataclass(frozen=True, eq=False)
class Rows:
    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, rows: Iterable[Mapping[int, float]]) -> "Rows":
        rows = list(rows)
        return cls(
            np.cumsum([0, *map(len, rows)]),
            np.fromiter(chain.from_iterable(rows), np.int32),
            np.fromiter(chain.from_iterable(row.values() for row in rows), np.float32),
        )

    def entries(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each entry in these rows: its row's place in `rows`, its column and its value."""
        lengths = self.starts[rows + 1] - self.starts[rows]
        places = np.repeat(np.arange(len(rows)), lengths)
        offsets = self.starts[rows] - (np.cumsum(lengths) - lengths)
        found = np.arange(len(places)) + offsets[places]
        return places, self.columns[found], self.values[found]

    def weighted_sum(self, rows: np.ndarray, weights: np.ndarray, width: int) -> np.ndarray:
        places, columns, values = self.entries(rows)
        return np.bincount(columns, weights[places] * values, width).astype(float)
