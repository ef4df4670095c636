"""An orthonormal basis that grows by blocks, and stays orthonormal in float32."""

from math import sqrt

import numpy as np

from lsa_engine.devices import Array, Device

NOISE = 1e-6  # A squared length below this share of the largest is float32 rounding.
WELL_CONDITIONED = 1e-2  # Above this share, one round of orthonormalisation is enough.


class Basis:
    """Vectors are rows, so that the filled part is always contiguous."""

    def __init__(self, size: int, dimensions: int, device: Device) -> None:
        self.rows = device.xp.empty((size, dimensions), np.float32)
        self._filled = 0
        self._device = device
        self._random = np.random.default_rng(0)  # On the host, so that both devices draw the same.

    def draw(self, count: int) -> Array:
        """Random vectors of about length one."""
        dimensions = self.rows.shape[1]
        uniform = self._device.xp.asarray(self._random.random((count, dimensions), np.float32))
        return (uniform - 0.5) * sqrt(12 / dimensions)

    def project_out(self, block: Array, first: int = 0) -> Array:
        """Remove from the block what lies along the rows from `first` on; return how much did."""
        rows = self.rows[first : self._filled]
        overlap = self._device.matmul(rows, block.T).T
        block -= self._device.matmul(overlap, rows)
        return overlap

    def extend(self, block: Array, overlap: Array) -> Array:
        """Add and return as many rows as the block has, with its span.

        The block comes from `project_out`, which returned `overlap`. Its span can run out, as it
        does when the rank is low or a singular value repeats. Random directions then fill in.
        """
        xp, matmul = self._device.xp, self._device.matmul
        squares, rotation = xp.linalg.eigh(matmul(block, block.T).astype(np.float64))
        largest = squares[-1] + xp.square(overlap).sum()
        lost = int((squares <= NOISE * largest).sum())
        block = matmul((rotation[:, lost:] / xp.sqrt(squares[lost:])).T.astype(np.float32), block)
        if squares[0] <= WELL_CONDITIONED * largest:
            block = xp.concatenate([block, self.draw(lost)])
            return self.extend(block, self.project_out(block))
        self.rows[self._filled : self._filled + len(block)] = block
        self._filled += len(block)
        return block
