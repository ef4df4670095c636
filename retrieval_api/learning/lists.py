"""Embeddings as 8-bit codes in FAISS inverted lists, each list round one centre."""

import threading
from typing import IO

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

SAMPLE_A_LIST = 32
ITERATIONS = 6
ROWS_AT_ONCE = 4096


def list_count(images: int) -> int:
    return max(1, min(int(2 * images**0.5), images // SAMPLE_A_LIST))


class Lists:
    """Members are numbered as they are added. It may be scanned and added to at the same time."""

    def __init__(self, codes: faiss.IndexIVFScalarQuantizer) -> None:
        self._codes = codes
        self._lock = threading.Lock()
        self.centres: np.ndarray = codes.quantizer.reconstruct_n()

    @classmethod
    def trained(cls, sample: np.ndarray, count: int) -> "Lists":
        """Empty lists. Centres are plain means, so that a query scores each as its members."""
        dimensions = sample.shape[1]
        means = faiss.Kmeans(dimensions, count, niter=ITERATIONS, min_points_per_centroid=1)
        means.train(sample)
        kind = faiss.ScalarQuantizer.QT_8bit
        codes = faiss.IndexIVFScalarQuantizer(
            means.index, dimensions, count, kind, faiss.METRIC_INNER_PRODUCT
        )
        codes.train(sample)
        return cls(codes)

    @classmethod
    def read(cls, file: IO[bytes]) -> "Lists":
        return cls(faiss.read_index(faiss.PyCallbackIOReader(file.read)))

    def write(self, file: IO[bytes]) -> None:
        """Not while members are being added."""
        faiss.write_index(self._codes, faiss.PyCallbackIOWriter(file.write))

    def __len__(self) -> int:
        return len(self.centres)

    def add(self, vectors: np.ndarray) -> None:
        for first in range(0, len(vectors), ROWS_AT_ONCE):
            part = np.ascontiguousarray(vectors[first : first + ROWS_AT_ONCE], np.float32)
            nearest = self._codes.quantizer.assign(part, 1).ravel()
            with self._lock:
                add_preassigned(self._codes, part, nearest)

    def samples(self, count: int) -> np.ndarray:
        """Lists x count: members spread evenly over each list, or -1 where it is empty."""
        chosen = np.full((len(self), count), -1)
        stored = self._codes.invlists
        with self._lock:
            for number in range(len(self)):
                if size := stored.list_size(number):
                    members = faiss.rev_swig_ptr(stored.get_ids(number), size)
                    chosen[number] = members[np.arange(count) * size // count]
        return chosen

    def scan(self, query: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every member of these lists, and its approximate inner product with the query."""
        offsets = self.centres[numbers] @ query
        faiss.omp_set_num_threads(1)  # For this thread. Idle ones would spin against the encoder's.
        with self._lock:
            self._codes.nprobe = len(numbers)
            _, products, members = self._codes.range_search_preassigned(
                query[None], -np.inf, numbers[None], offsets[None]
            )
        return members, products
