"""From counts to weights: entry = local weight of the count x global weight of the term.

    tfidf         count           x  1 + ln((1 + n) / (1 + documents with the term))
    log-entropy   ln(1 + count)   x  (1 + sum(p ln p) / ln(1 + n)) ^ 1.25

Here n is the number of documents, and p is each document's share of the term's occurrences.
With ln(1 + n) in place of ln n, no weight is zero, even in a corpus of one document.
The functions work on NumPy and CuPy alike: `xp` is the array module.
"""

from math import log
from typing import Any

import numpy as np

WEIGHTINGS = ("log-entropy", "tfidf")
ENTROPY_POWER = 1.25  # Favours telling terms. docs/methods/lsa.md says how it was chosen.


def local_weights(counts: Any, weighting: str) -> Any:
    return np.log1p(counts) if weighting == "log-entropy" else counts


def global_weights(counts: Any, weighting: str, xp: Any = np) -> Any:
    """The weight of each column of a CSR matrix of documents x terms."""
    documents, terms = counts.shape
    if weighting == "tfidf":
        return inverse_document_frequency(xp.bincount(counts.indices, minlength=terms), documents)
    totals = xp.bincount(counts.indices, counts.data, terms)
    count_logs = xp.bincount(counts.indices, counts.data * xp.log(counts.data), terms)
    entropy = xp.log(totals) - count_logs / totals
    # Rounding could take a term that is spread evenly over very many documents below zero.
    return ((1 - entropy / log(1 + documents)).clip(1e-6) ** ENTROPY_POWER).astype(np.float32)


def inverse_document_frequency(frequencies: Any, documents: int) -> Any:
    return (1 + np.log((1 + documents) / (1 + frequencies))).astype(np.float32)


def weigh(counts: Any, weighting: str, term_weights: Any) -> None:
    """Replace the counts in a CSR matrix by their weights."""
    counts.data = local_weights(counts.data, weighting) * term_weights[counts.indices]


def normalise_rows(matrix: Any, xp: Any = np) -> None:
    """Scale each row of a CSR matrix to length one, so that long texts weigh no more."""
    squares = type(matrix)((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)
    lengths = xp.sqrt(squares @ xp.ones(matrix.shape[1], np.float32))
    matrix.data /= xp.repeat(lengths, xp.diff(matrix.indptr))
