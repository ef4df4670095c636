"""A large catalogue's inverted lists: one copy in each process, and one on each machine's disk.

The file is only a cache. Members are known by their embeddings' stamps, so it stays right through
deletions, restores and a change of encoder: whatever it lacks is added from the database.
"""

import logging
import zipfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from django.conf import settings
from filelock import FileLock

from core.storage import written_whole
from learning.arrays import chunks, positions, take_or
from learning.index.inverted_lists import SAMPLE_A_LIST, InvertedLists, list_count
from retrieval_api.embeddings.table import Embeddings

log = logging.getLogger(__name__)

SAVE_AFTER = 0.05  # Of the members. A process that starts adds at most this share itself.
LOCK_SECONDS = 120  # Then the holder may have hung, and this process does the work too.


@dataclass(frozen=True, eq=False)
class LoadedLists:
    """Lists, and which rows of a table of embeddings their members are."""

    lists: InvertedLists
    table: Embeddings
    rows: np.ndarray  # -1 for a member that the table lacks.
    saved: int  # How many members the file had.

    def suits(self, table: Embeddings) -> bool:
        """Not once the catalogue is four times as large, or half the members are gone."""
        is_outgrown = list_count(len(table)) >= 2 * len(self.lists)
        return not is_outgrown and int(np.count_nonzero(self.rows >= 0)) > len(self.rows) / 2


def lists_for(table: Embeddings, earlier: LoadedLists | None) -> LoadedLists:
    """Lists that have every row of the table. `earlier` stays good for the searches that use it."""
    loaded = earlier and _matched(earlier, table)
    if loaded and loaded.suits(table) and len(table) - loaded.saved <= SAVE_AFTER * loaded.saved:
        return _completed(loaded)
    path = settings.HOME / "index" / "lists.zip"
    with ExitStack() as locked:
        with suppress(OSError):  # So that one process works, and the others read its result.
            path.parent.mkdir(exist_ok=True)
            locked.enter_context(FileLock(path.with_suffix(".lock"), timeout=LOCK_SECONDS))
        if not (loaded and loaded.suits(table)):
            loaded = _read(path, table)
        loaded = _completed(loaded if loaded and loaded.suits(table) else _trained(table))
        if len(loaded.rows) - loaded.saved > SAVE_AFTER * loaded.saved:
            _write(path, loaded.lists)
            loaded = replace(loaded, saved=len(loaded.rows))
        return loaded


def _matched(old: LoadedLists, table: Embeddings) -> LoadedLists:
    if old.table.lineage is table.lineage and len(old.rows) == len(old.lists.labels):
        return replace(old, table=table)
    return replace(old, table=table, rows=_rows_of(old.lists, table))


def _rows_of(lists: InvertedLists, table: Embeddings) -> np.ndarray:
    """Each member's row, or -1. Searching in sorted order is far kinder to the CPU's cache."""
    order, members = np.argsort(table.stamps), np.argsort(lists.labels)
    rows = np.empty_like(members)
    rows[members] = take_or(order, positions(table.stamps[order], lists.labels[members]), -1)
    return rows


def _trained(table: Embeddings) -> LoadedLists:
    count = list_count(len(table))
    rows = np.linspace(0, len(table) - 1, min(len(table), SAMPLE_A_LIST * count), dtype=int)
    return LoadedLists(
        InvertedLists.trained(table.vectors[rows], count), table, np.zeros(0, int), saved=0
    )


def _completed(loaded: LoadedLists) -> LoadedLists:
    is_lacking = np.ones(len(loaded.table), bool)
    is_lacking[loaded.rows[loaded.rows >= 0]] = False
    rows = np.flatnonzero(is_lacking)
    for part in chunks(len(rows)):
        loaded.lists.add(loaded.table.vectors[rows[part]], loaded.table.stamps[rows[part]])
    return replace(loaded, rows=np.append(loaded.rows, rows))


def _read(path: Path, table: Embeddings) -> LoadedLists | None:
    try:
        with zipfile.ZipFile(path) as archive:
            lists = InvertedLists.read(archive)
    except FileNotFoundError:
        return None
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, RuntimeError, MemoryError) as error:
        log.warning("%s is damaged and will be made again: %s", path, error)
        return None
    return LoadedLists(lists, table, _rows_of(lists, table), saved=len(lists.labels))


def _write(path: Path, lists: InvertedLists) -> None:
    try:
        for draft in path.parent.glob(".draft-*"):  # Of a process that was killed.
            draft.unlink()
        with written_whole(path) as file, zipfile.ZipFile(file, "w") as archive:
            lists.write(archive)
    except (OSError, RuntimeError) as error:
        log.warning("%s cannot be written, so the next start will be slower: %s", path, error)
