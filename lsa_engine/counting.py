"""Texts to a sparse matrix of term counts.

Python sees each distinct chunk of the texts once, and

    counts = (texts x chunks) (chunks x terms)

adds up repeats and word forms without sorting anything.
"""

from dataclasses import dataclass
from itertools import chain, compress, count

import numpy as np
from scipy import sparse

from lsa_engine.chunks import ChunkBatch, number_chunks
from lsa_engine.stemming import stems
from lsa_engine.threads import in_parallel
from lsa_engine.tokens import STOP_WORDS, WORD_LENGTHS, words


@dataclass(frozen=True)
class Vocabulary:
    terms: list[str]
    """The stems, sorted: one for each column of the counts."""
    columns: dict[str, int]
    """The column of each word that the texts use."""


def count_terms(texts: list[str]) -> tuple[sparse.csr_array, Vocabulary]:
    """How often each term occurs in each text, as a float32 matrix of texts x terms."""
    chunks, batches = number_chunks(texts)
    chunk_terms, vocabulary = _read_chunks(chunks)

    def add_up(batch: ChunkBatch) -> sparse.csr_array:
        entries = (
            np.ones(len(batch.numbers), np.float32),
            batch.chunks.take(batch.numbers),
            batch.starts,
        )
        return sparse.csr_array(entries, (len(batch.starts) - 1, len(chunks))) @ chunk_terms

    return sparse.vstack(in_parallel(add_up, batches), format="csr"), vocabulary


def _read_chunks(chunks: list[str]) -> tuple[sparse.csr_array, Vocabulary]:
    """The matrix of chunks x terms.

    An ASCII chunk is a word as it stands. Others may have accents to lose or dashes to split at.
    """
    shortest, longest = WORD_LENGTHS
    lengths = np.fromiter(map(len, chunks), np.int32)
    is_ascii = np.fromiter(map(str.isascii, chunks), bool)
    is_stop_word = np.fromiter(map(STOP_WORDS.__contains__, chunks), bool)
    is_word = is_ascii & (lengths >= shortest) & (lengths <= longest) & ~is_stop_word
    others = list(map(words, compress(chunks, (~is_ascii).tolist())))
    found = [*compress(chunks, is_word.tolist()), *chain.from_iterable(others)]
    rows = np.append(
        np.flatnonzero(is_word), np.flatnonzero(~is_ascii).repeat(list(map(len, others)))
    )

    stemmed = stems(found)
    terms = sorted(dict.fromkeys(stemmed))
    columns = list(map(dict(zip(terms, count())).__getitem__, stemmed))
    cells = (rows.astype(np.int32), np.array(columns, np.int32))
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), cells), (len(chunks), len(terms)))
    return matrix, Vocabulary(terms, dict(zip(found, columns, strict=True)))
