"""Weighting and SVD on the GPU, against scikit-learn on the same machine's CPUs and CuPy's svds.

    python -m benchmarks.lsa_gpu [--documents 200000] [-k 300] [--arpack]

Each contender starts from term counts in host memory, and ends with the singular values, term
vectors and document vectors in host memory.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

import lsa_engine
from benchmarks.common import median_seconds, print_table
from benchmarks.lsa_corpora import general_texts
from lsa_engine.counting import Vocabulary, count_terms
from lsa_engine.devices import choose_device
from lsa_engine.gpu import Gpu
from lsa_engine.plain import fit_counts
from lsa_engine.svd import EFFORT
from lsa_engine.threads import CORES
from lsa_engine.weighting import global_weights, normalise_rows, weigh

Solution = tuple[np.ndarray, np.ndarray]  # Singular values, and term vectors as columns.


def ours(counts: sparse.csr_array, k: int, device: str, effort: float = EFFORT) -> Solution:
    chosen = choose_device(device, work=0)
    with chosen.running():
        space = fit_counts(counts, Vocabulary([], {}), k, "tfidf", chosen, effort)
    return space.singular_values, space.term_vectors


def scikit_learn(counts: sparse.csr_array, k: int, algorithm: str) -> Solution:
    svd = TruncatedSVD(k, algorithm=algorithm, random_state=0)
    svd.fit_transform(TfidfTransformer().fit_transform(counts))
    return svd.singular_values_, svd.components_.T


def cupy_svds(counts: sparse.csr_array, k: int) -> Solution:
    from cupyx.scipy.sparse.linalg import svds

    gpu = Gpu()
    rows = gpu.load(counts)
    weigh(rows, "tfidf", global_weights(rows, "tfidf", gpu.xp))
    normalise_rows(rows, gpu.xp)
    _, values, vectors = map(gpu.to_host, svds(rows, k))
    return values[::-1], vectors[::-1].T


def timed(
    solve: Callable[..., Solution], counts: sparse.csr_array, k: int, repeats: int
) -> tuple[float, Solution]:
    times = []
    for _ in range(repeats):
        fresh = counts.copy()
        start = time.perf_counter()
        solution = solve(fresh, k)
        times.append(time.perf_counter() - start)
    print(f"runs: {np.round(times, 3)}", flush=True)
    return statistics.median(times), solution


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=200_000)
    parser.add_argument("-k", type=int, default=300)
    parser.add_argument("--arpack", action="store_true", help="also time this slower solver")
    options = parser.parse_args()

    card = Gpu().xp.cuda.runtime.getDeviceProperties(0)["name"].decode()
    texts = general_texts(options.documents)
    counts, _ = count_terms(texts)
    counts.sort_indices()  # The peers expect it.
    print(f"{card}, {CORES} cores; {counts.shape} counts with {counts.nnz:,} entries")

    contenders = {
        "lsa_engine, cuda": (partial(ours, device="cuda"), 7),
        "lsa_engine, cuda, effort=4": (partial(ours, device="cuda", effort=4), 7),
        "cupyx svds": (cupy_svds, 7),
        "lsa_engine, cpu": (partial(ours, device="cpu"), 3),
        "scikit-learn, randomized": (partial(scikit_learn, algorithm="randomized"), 1),
    }
    if options.arpack:
        contenders["scikit-learn, arpack"] = (partial(scikit_learn, algorithm="arpack"), 1)
    results = {name: timed(solve, counts, options.k, n) for name, (solve, n) in contenders.items()}

    rows = TfidfTransformer().fit_transform(counts)
    our_seconds, (our_values, _) = results["lsa_engine, cuda"]
    _, (exact_values, _) = results["cupyx svds"]  # It iterates until it has converged.
    table = []
    for name, (seconds, (values, vectors)) in results.items():
        captured = np.square(rows @ vectors).sum(dtype=np.float64) / rows.shape[0]
        gaps = abs(values / exact_values - 1).astype(float)
        half = gaps[: options.k // 2]
        table.append(
            [name, seconds, seconds / our_seconds, f"{captured:.5f}", half.max(), gaps.max()]
        )
    print_table(
        ["", "seconds", "ratio", "captured variance", "error, first half", "error, all"], table
    )

    _, (cpu_values, _) = results["lsa_engine, cpu"]
    print(f"Singular values, cuda against cpu: {abs(our_values / cpu_values - 1).max():.0e}")

    print("\nFrom raw text:")
    print_table(
        ["documents", "cpu, seconds", "cuda, seconds"],
        (
            [size]
            + [
                median_seconds(partial(lsa_engine.fit, texts[:size], options.k, device=device), 3)
                for device in ("cpu", "cuda")
            ]
            for size in (options.documents // 40, options.documents // 4, options.documents)
        ),
    )


if __name__ == "__main__":
    main()
