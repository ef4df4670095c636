"""Store many photos: read and hash in order, decode on all cores, record a batch at a time."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice

from core import limits
from core.errors import InputError
from kb.images import Arrival, checked_name, content_hash, is_intact, store_files
from kb.models import Image
from kb.sources import Entry

BATCH_PHOTOS = 200
BATCH_BYTES = 128 * limits.MEGABYTE
# Twice the cores, since each thread also waits for the disk.
THREADS = min(2 * (os.cpu_count() or 1), 16)


@dataclass
class Batch:
    size: int = 0  # How many entries it used, bad ones included.
    stored: list[tuple[Entry, Arrival]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def arrivals(self) -> list[Arrival]:
        return [arrival for _, arrival in self.stored]


def stored_batches(entries: Iterable[Entry]) -> Iterator[Batch]:
    """Batches whose files are safely stored, ready for `kb.images.record`."""
    remaining = iter(entries)
    with ThreadPoolExecutor(THREADS) as pool:
        while (batch := _store_next(remaining, pool)).size:
            yield batch


def _store_next(entries: Iterator[Entry], pool: ThreadPoolExecutor) -> Batch:
    batch, contents, read = Batch(), {}, []
    held = 0
    for entry in islice(entries, BATCH_PHOTOS):
        batch.size += 1
        try:
            name, data = checked_name(entry.name), entry.read()
        except InputError as error:
            batch.problems.append(f"{entry.name[: limits.NAME_CHARACTERS]}: {error}")
            continue
        sha256 = content_hash(data)
        contents[sha256] = data
        read.append((entry, name, sha256))
        if (held := held + len(data)) > BATCH_BYTES:
            break
    known = Image.objects.in_bulk(list(contents), field_name="sha256")
    storing = {
        sha256: pool.submit(_store, data, sha256, known.get(sha256))
        for sha256, data in contents.items()
    }
    for entry, name, sha256 in read:
        try:
            image = storing[sha256].result()
        except InputError as error:
            batch.problems.append(f"{name}: {error}")
        else:
            batch.stored.append((entry, Arrival(name, sha256, entry.details, image)))
    return batch


def _store(data: bytes, sha256: str, known: Image | None) -> Image | None:
    """A known photo costs no decoding, unless it is being imported again to mend its files."""
    return None if known and is_intact(known) else store_files(data, sha256)
