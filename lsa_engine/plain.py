"""Train a space on any texts."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from lsa_engine.arguments import check_settings, text_list, whole_number
from lsa_engine.counting import Vocabulary, count_terms
from lsa_engine.devices import Device, choose_device
from lsa_engine.space import Space, unit
from lsa_engine.svd import EFFORT, Product, truncated_svd
from lsa_engine.weighting import global_weights, normalise_rows, weigh


def fit(
    texts: Iterable[str],
    k: int = 100,
    weighting: str = "log-entropy",
    device: str = "auto",
    *,
    effort: float = EFFORT,
) -> Space:
    """A space of at most k factors, whose documents are the texts.

    `weighting` is "log-entropy" or "tfidf". `device` is "cpu", "cuda", or "auto", which takes the
    GPU if there is one and the problem is large enough to gain. `effort` is the solver's
    basis size for each factor: more is slower, and brings the last factors closer to exact.
    """
    k = whole_number("k", k, 1)
    check_settings(weighting, effort)
    counts, vocabulary = count_terms(text_list("texts", texts))
    chosen = choose_device(device, work=counts.nnz * k)
    with chosen.running():
        return fit_counts(counts, vocabulary, k, weighting, chosen, effort)


def fit_counts(
    counts: sparse.csr_array,
    vocabulary: Vocabulary,
    k: int,
    weighting: str,
    device: Device,
    effort: float,
) -> Space:
    """The part of `fit` that runs on the device. It overwrites the counts."""
    rows = device.load(counts)
    term_weights = global_weights(rows, weighting, device.xp)
    weigh(rows, weighting, term_weights)
    normalise_rows(rows, device.xp)
    matrix = Product([rows], device)
    singular_values, term_vectors = truncated_svd(matrix, k, effort)
    return Space(
        weighting=weighting,
        device=device.name,
        terms=vocabulary.terms,
        columns=vocabulary.columns,
        term_weights=device.to_host(term_weights),
        term_vectors=device.to_host(term_vectors),
        singular_values=device.to_host(singular_values),
        document_vectors=device.to_host(unit(matrix.times(term_vectors))),
        tag_vectors=np.zeros((0, len(singular_values)), np.float32),
    )
