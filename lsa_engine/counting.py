"""Texts to a sparse matrix of term counts, on all cores.

Polars cuts the texts into chunks at ASCII spaces and punctuation and numbers the distinct chunks.
Python then sees each distinct chunk once, and

    counts = (texts x chunks) (chunks x terms)

adds up repeats and word forms without sorting anything.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import polars as pl
from scipy import sparse

from lsa_engine.threads import CORES, in_parallel
from lsa_engine.tokens import STOP_WORDS, WORD_LENGTHS, stem, words

BATCH_CHARACTERS = (100_000, 1_000_000)  # Small batches even out the cores; large ones cost less.

# Lowers ASCII letters and blanks ASCII punctuation. Other bytes are left for `words` to judge.
_FOLD_ASCII = bytes(
    byte if byte > 127 else ord(chr(byte).lower() if chr(byte).isalnum() else " ")
    for byte in range(256)
)


@dataclass(frozen=True)
class Vocabulary:
    terms: list[str]
    """The stems, sorted: one for each column of the counts."""
    columns: dict[str, int]
    """The column of each word that the texts use."""


def count_terms(texts: Sequence[str]) -> tuple[sparse.csr_array, Vocabulary]:
    """How often each term occurs in each text, as a float32 matrix of texts x terms."""
    chunks = pl.Categories.random()
    batches = in_parallel(lambda batch: _number_chunks(batch, chunks), _batches(texts))
    chunk_terms, vocabulary = _read_chunks(chunks.to_series())

    def count(batch: tuple[pl.Series, pl.Series]) -> sparse.csr_array:
        numbers, lengths = batch
        starts = np.cumulative_sum(lengths.to_numpy(), dtype=np.int32, include_initial=True)
        columns = numbers.to_physical().to_numpy().view(np.int32)
        entries = (np.ones(len(columns), np.float32), columns, starts)
        return sparse.csr_array(entries, (len(lengths), chunk_terms.shape[0])) @ chunk_terms

    return sparse.vstack(in_parallel(count, batches), format="csr"), vocabulary


def _batches(texts: Sequence[str]) -> list[list[str]]:
    if isinstance(texts, str):
        raise TypeError("Expected a list of texts, not one string.")
    texts = list(texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"Text {index} is {type(text).__name__}, not a string.")
    lengths = list(map(len, texts))
    batch_numbers = np.cumsum(lengths) // np.clip(sum(lengths) // (8 * CORES), *BATCH_CHARACTERS)
    cuts = [0, *np.flatnonzero(np.diff(batch_numbers)) + 1, len(texts)]
    return [texts[start:stop] for start, stop in pairwise(cuts)]


def _number_chunks(texts: list[str], chunks: pl.Categories) -> tuple[pl.Series, pl.Series]:
    """The chunks of all the texts, end to end, and how many each text has."""
    folded = [text.encode(errors="replace").translate(_FOLD_ASCII) for text in texts]
    split = pl.Series(folded, dtype=pl.Binary).cast(pl.String).str.split(" ")
    return split.explode().cast(pl.Categorical(chunks)), split.list.len()


def _read_chunks(chunks: pl.Series) -> tuple[sparse.csr_array, Vocabulary]:
    """The matrix of chunks x terms.

    An ASCII chunk is a word as it stands. Others may have accents to lose or dashes to split at.
    """
    lengths = chunks.str.len_chars()
    is_ascii = lengths == chunks.str.len_bytes()
    is_word = is_ascii & lengths.is_between(*WORD_LENGTHS) & ~chunks.is_in(STOP_WORDS)
    rows, found = is_word.arg_true().to_numpy(), chunks.filter(is_word).to_list()

    others = list(map(words, chunks.filter(~is_ascii)))
    rows = np.append(rows, (~is_ascii).arg_true().to_numpy().repeat(list(map(len, others))))
    found.extend(chain.from_iterable(others))

    stems = pl.Series(list(map(stem, found)), dtype=pl.String)
    terms = stems.unique().sort()
    columns = stems.cast(pl.Enum(terms)).to_physical().to_numpy()
    cells = (rows.astype(np.int32), columns.astype(np.int32))
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), cells), (len(chunks), len(terms)))
    return matrix, Vocabulary(terms.to_list(), dict(zip(found, columns.tolist(), strict=True)))
