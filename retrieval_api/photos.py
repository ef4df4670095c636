"""Embed photos that are not in the catalogue: the files of a folder, an archive or an upload."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from PIL.Image import Image as Picture

from core.errors import InputError
from kb.images import content_hash
from kb.sources import Entry
from retrieval_api import encoding

BATCH = 16
DECODERS = 4  # Each may hold a picture of 120 million pixels.


@dataclass(frozen=True)
class Photo:
    entry: Entry
    sha256: str
    embedding: np.ndarray | None  # None for a file that cannot be used,
    problem: str  # and this says why.


def embedded(entries: Sequence[Entry]) -> Iterator[Photo]:
    """One photo for each entry, in order. A bad file does not stop the rest."""
    with ThreadPoolExecutor(DECODERS) as pool:
        for start in range(0, len(entries), BATCH):
            batch = entries[start : start + BATCH]
            # An archive is read by one thread; only the decoding is shared out.
            opened = list(pool.map(_decode, map(_read, batch)))
            pictures = [picture for _, picture in opened if not isinstance(picture, str)]
            embeddings = iter(encoding.embed_pictures(pictures))
            for entry, (sha256, picture) in zip(batch, opened, strict=True):
                if isinstance(picture, str):
                    yield Photo(entry, sha256, None, picture)
                else:
                    yield Photo(entry, sha256, next(embeddings), "")


def _read(entry: Entry) -> bytes | str:
    try:
        return entry.read()
    except InputError as error:
        return str(error)


def _decode(data: bytes | str) -> tuple[str, Picture | str]:
    if isinstance(data, str):
        return "", data
    try:
        return content_hash(data), encoding.read_picture(data)
    except InputError as error:
        return "", str(error)
