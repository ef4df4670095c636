"""The CPU and the GPU behind one small interface, and the choice between them."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from lsa_engine.errors import NoGpuError, OutOfGpuMemoryError
from lsa_engine.threads import CORES, in_parallel

Array = Any  # A NumPy or CuPy array.
Sparse = Any  # A CSR matrix of SciPy or CuPy.

DEVICES = ("auto", "cpu", "cuda")
GPU_WORK = 10**9  # Stored entries times k. Smaller fits end before CUDA has started.
BAND_ENTRIES = 50_000  # A thread needs this many entries to repay its hand-over.


class Cpu:
    name = "cpu"
    xp: Any = np

    def sparse(self, matrix: Sparse) -> Sparse:
        return matrix

    def to_host(self, array: Array) -> np.ndarray:
        return array

    def operator(self, matrix: Sparse) -> "BandedOperator":
        return BandedOperator(matrix)


class Gpu:
    name = "cuda"

    def __init__(self) -> None:
        try:
            import cupy
            import cupyx.scipy.sparse
        except ImportError as error:
            raise NoGpuError(
                "The cuda device needs CuPy. Install shipsight[cuda12] or shipsight[cuda13], "
                "whichever matches the driver, or use the cpu device."
            ) from error
        try:
            cupy.cuda.runtime.getDeviceCount()
        except RuntimeError as error:
            raise NoGpuError(
                f"The cuda device needs an NVIDIA GPU, and none answers ({error}). "
                "Check the driver with nvidia-smi, or use the cpu device."
            ) from error
        self.xp: Any = cupy
        self._csr = cupyx.scipy.sparse.csr_matrix

    def sparse(self, matrix: Sparse) -> Sparse:
        parts = (matrix.data, matrix.indices, matrix.indptr)
        return self._csr(tuple(map(self.xp.asarray, parts)), shape=matrix.shape)

    def to_host(self, array: Array) -> np.ndarray:
        return array.get()

    def operator(self, matrix: Sparse) -> "GpuOperator":
        return GpuOperator(matrix)


Device = Cpu | Gpu


class BandedOperator:
    """A sparse matrix cut into bands of rows, which threads multiply at the same time."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.height, width = matrix.shape
        count = min(CORES, 1 + matrix.nnz // BAND_ENTRIES)
        cuts = np.searchsorted(matrix.indptr, np.arange(1, count) * (matrix.nnz // count))
        self.bands = []
        for top, bottom in pairwise([0, *cuts, self.height]):
            starts = matrix.indptr[top : bottom + 1]
            entries = slice(starts[0], starts[-1])
            parts = (matrix.data[entries], matrix.indices[entries], starts - starts[0])
            band = sparse.csr_array(parts, shape=(bottom - top, width))
            self.bands.append((slice(top, bottom), band))

    def times(self, block: np.ndarray) -> np.ndarray:
        block = np.ascontiguousarray(block)
        return np.concatenate(in_parallel(lambda band: band[1] @ block, self.bands))

    def transposed_times(self, block: np.ndarray) -> np.ndarray:
        total, *others = in_parallel(lambda band: band[1].T @ block[band[0]], self.bands)
        for other in others:
            total += other
        return total


class GpuOperator:
    """A sparse matrix and its transpose, both by rows, which is the layout cuSPARSE is fast on."""

    def __init__(self, matrix: Sparse) -> None:
        matrix.sum_duplicates()
        self.matrix, self.transposed = matrix, matrix.T.tocsr()

    def times(self, block: Array) -> Array:
        return self.matrix @ block

    def transposed_times(self, block: Array) -> Array:
        return self.transposed @ block


@contextmanager
def using(name: str, work: int) -> Iterator[Device]:
    """The device for a fit of this much work. A GPU's memory is handed back afterwards."""
    device = _choose(name, work)
    if isinstance(device, Cpu):
        yield device
        return
    try:
        yield device
    except device.xp.cuda.memory.OutOfMemoryError as error:
        raise OutOfGpuMemoryError(
            f"The GPU has too little free memory for this space ({error}) "
            "Lower k, free the GPU, or use the cpu device."
        ) from error
    finally:
        device.xp.get_default_memory_pool().free_all_blocks()


def _choose(name: str, work: int) -> Device:
    if name not in DEVICES:
        raise ValueError(f"The device must be one of {', '.join(DEVICES)}, not {name!r}.")
    if name == "cpu" or (name == "auto" and work < GPU_WORK):
        return Cpu()
    try:
        return Gpu()
    except NoGpuError:
        if name == "cuda":
            raise
        return Cpu()
