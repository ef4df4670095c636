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
from learning.index.inverted_lists import SAMPLE_A_LIST, Lists, list_count
from learning.sparse_rows import chunks, positions
from retrieval_api.embeddings.table import Embeddings

log = logging.getLogger(__name__)

SAVE_AFTER = 0.05  # Of the members. A process that starts adds at most this share itself.
LOCK_SECONDS = 120  # Then the holder may have hung, and this process does the work too.


@dataclass(frozen=True, eq=False)
class Listed:
    """Lists, and which rows of a table of embeddings their members are."""

    lists: Lists
    table: Embeddings
    rows: np.ndarray  # -1 for a member that the table lacks.
    saved: int  # How many members the file had.

    def suits(self, table: Embeddings) -> bool:
        """Not once the catalogue is four times as large, or half the members are gone."""
        is_outgrown = list_count(len(table)) >= 2 * len(self.lists)
        return not is_outgrown and int(np.count_nonzero(self.rows >= 0)) > len(self.rows) / 2


def listed(table: Embeddings, earlier: Listed | None) -> Listed:
    """Lists that have every row of the table. `earlier` stays good for the searches that use it."""
    now = earlier and _matched(earlier, table)
    if now and now.suits(table) and len(table) - now.saved <= SAVE_AFTER * now.saved:
        return _completed(now)
    path = settings.HOME / "index" / "lists.zip"
    with ExitStack() as locked:
        with suppress(OSError):  # So that one process works, and the others read its result.
            path.parent.mkdir(exist_ok=True)
            locked.enter_context(FileLock(path.with_suffix(".lock"), timeout=LOCK_SECONDS))
        if not (now and now.suits(table)):
            now = _read(path, table)
        now = _completed(now if now and now.suits(table) else _trained(table))
        if len(now.rows) - now.saved > SAVE_AFTER * now.saved:
            _write(path, now.lists)
            now = replace(now, saved=len(now.rows))
        return now


def _matched(old: Listed, table: Embeddings) -> Listed:
    if old.table.lineage is table.lineage and len(old.rows) == len(old.lists.names):
        return replace(old, table=table)
    return replace(old, table=table, rows=_rows_of(old.lists, table))


def _rows_of(lists: Lists, table: Embeddings) -> np.ndarray:
    order, names = np.argsort(table.stamps), np.argsort(lists.names)
    places, rows = positions(table.stamps[order], lists.names[names]), np.empty_like(names)
    rows[names] = np.where(places < 0, -1, order[places])
    return rows


def _trained(table: Embeddings) -> Listed:
    count = list_count(len(table))
    rows = np.linspace(0, len(table) - 1, min(len(table), SAMPLE_A_LIST * count), dtype=int)
    return Listed(Lists.trained(table.vectors[rows], count), table, np.zeros(0, int), saved=0)


def _completed(now: Listed) -> Listed:
    is_lacking = np.ones(len(now.table), bool)
    is_lacking[now.rows[now.rows >= 0]] = False
    rows = np.flatnonzero(is_lacking)
    for part in chunks(len(rows)):
        now.lists.add(now.table.vectors[rows[part]], now.table.stamps[rows[part]])
    return replace(now, rows=np.append(now.rows, rows))


def _read(path: Path, table: Embeddings) -> Listed | None:
    try:
        with zipfile.ZipFile(path) as archive:
            lists = Lists.read(archive)
    except FileNotFoundError:
        return None
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, RuntimeError, MemoryError) as error:
        log.warning("%s is damaged and will be made again: %s", path, error)
        return None
    return Listed(lists, table, _rows_of(lists, table), saved=len(lists.names))


def _write(path: Path, lists: Lists) -> None:
    try:
        for draft in path.parent.glob(".draft-*"):  # Of a process that was killed.
            draft.unlink()
        with written_whole(path) as file, zipfile.ZipFile(file, "w") as archive:
            lists.write(archive)
    except (OSError, RuntimeError) as error:
        log.warning("%s cannot be written, so the next start will be slower: %s", path, error)
