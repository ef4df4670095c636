"""The leading singular values and term vectors of a product of sparse matrices.

The work is done on the Gram matrix of the shorter side, A A' or A' A. A small one is formed and
solved exactly. A large one is only ever applied, in block Lanczos iteration (Golub and Underwood
1977; Musco and Musco 2015). That keeps every block it computes, where power iteration keeps the
last, so it needs fewer than half the sparse products for the same accuracy.
"""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np

from lsa_engine.devices import Array, Device, Sparse

STEPS = 16  # Blocks in the Krylov basis.
BASIS_PER_FACTOR = 2.5  # Its vectors, for each factor asked for.
NARROWEST_BLOCK = 8
EXACT_SIDE = 400  # A Gram matrix this small is solved faster than it is iterated on.
NOISE = 1e-6  # Eigenvalues below this share of the largest are float32 rounding.
SEED = 0


class Product:
    """Sparse factors, first to last, as one matrix that is never multiplied out."""

    def __init__(self, factors: Sequence[Sparse], device: Device) -> None:
        self.device = device
        self.factors = factors
        self.shape = (factors[0].shape[0], factors[-1].shape[1])
        self._operators = [device.operator(factor) for factor in factors]

    def times(self, block: Array) -> Array:
        for operator in reversed(self._operators):
            block = operator.times(block)
        return block

    def transposed_times(self, block: Array) -> Array:
        for operator in self._operators:
            block = operator.transposed_times(block)
        return block


def truncated_svd(matrix: Product, k: int) -> tuple[Array, Array]:
    """At most k singular values, largest first, and their right vectors as columns.

    There are fewer when the rank is lower. Each vector's largest entry is positive.
    """
    xp = matrix.device.xp
    side = min(matrix.shape)
    if side == 0:
        return xp.zeros(0, np.float32), xp.zeros((matrix.shape[1], 0), np.float32)
    wide = matrix.shape[0] == side

    def gram_times(block: Array) -> Array:
        if wide:
            return matrix.times(matrix.transposed_times(block))
        return matrix.transposed_times(matrix.times(block))

    width = max(NARROWEST_BLOCK, 4 * ceil(k * BASIS_PER_FACTOR / STEPS / 4))
    if side <= max(EXACT_SIDE, 1.5 * STEPS * width):
        values, vectors = _leading_eigenpairs(_gram(matrix, wide), k, xp)
    else:
        values, vectors = _lanczos(gram_times, side, k, width, xp)
    singular_values = xp.sqrt(values)
    if wide:
        vectors /= singular_values
        vectors = matrix.transposed_times(vectors)
    vectors *= xp.where(vectors.max(axis=0) >= -vectors.min(axis=0), 1, -1).astype(np.float32)
    return singular_values, vectors


def _gram(matrix: Product, wide: bool) -> Array:
    """A A' or A' A as a dense float64 matrix, formed from the inside out."""
    factors = matrix.factors[::-1] if wide else [factor.T for factor in matrix.factors]
    inner, *outer = (factor.astype(np.float64) for factor in factors)
    gram = inner @ inner.T
    for factor in outer:
        gram = factor @ gram @ factor.T
    return gram.toarray()


def _leading_eigenpairs(symmetric: Array, k: int, xp: Array) -> tuple[Array, Array]:
    values, vectors = xp.linalg.eigh(symmetric, UPLO="L")
    kept = min(k, int((values > NOISE * values[-1]).sum()))
    leading = xp.ascontiguousarray(vectors[:, ::-1][:, :kept], dtype=np.float32)
    return values[::-1][:kept].astype(np.float32), leading


def _lanczos(
    gram_times: Callable[[Array], Array], side: int, k: int, width: int, xp: Array
) -> tuple[Array, Array]:
    """The leading eigenpairs of a Gram matrix G within the span of X, G X, G G X, ..."""
    random = np.random.default_rng(SEED)  # On the host, so that both devices draw the same.

    def draw(count: int) -> Array:
        return xp.asarray(random.random((count, side), np.float32)) - np.float32(0.5)

    size = STEPS * width
    basis = xp.empty((size, side), np.float32)  # By rows, so that any first few are contiguous.
    projected = xp.zeros((size, size), np.float32)
    block = _orthonormal(draw(width), 0, draw, xp)
    for start in range(0, size, width):
        stop = start + width
        basis[start:stop] = block
        block = gram_times(block.T).T
        # In exact arithmetic the new block leans on the last two only.
        recent = slice(max(0, start - width), stop)
        overlap = basis[recent] @ block.T
        projected[start:stop, recent] = overlap.T
        if stop < size:
            block = block - overlap.T @ basis[recent]
            block = _orthonormal(block, float(xp.abs(projected).max()) * NOISE, draw, xp)
            # Rounding brings the older blocks back.
            block -= (block @ basis[:stop].T) @ basis[:stop]
            block = _orthonormal(block, NOISE, draw, xp)
    values, vectors = _leading_eigenpairs(projected, k, xp)
    return values, basis.T @ vectors


def _orthonormal(block: Array, floor: float, draw: Callable[[int], Array], xp: Array) -> Array:
    """Orthonormal rows with the block's span, through its small Gram matrix.

    A direction shorter than `floor` means that the span has run out, as it does when the rank is
    low or a singular value repeats. A random direction takes its place.
    """
    squares, rotation = xp.linalg.eigh((block @ block.T).astype(np.float64))
    lost = int((squares <= max(floor**2, NOISE * float(squares[-1]))).sum())
    scaled = (rotation[:, lost:] / xp.sqrt(squares[lost:])).astype(np.float32)
    block = scaled.T @ block
    if lost:
        return _orthonormal(xp.concatenate([block, draw(lost)]), 0, draw, xp)
    return block
