"""Work on all cores. SciPy's sparse products, NumPy and Polars release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from polars import thread_pool_size

Item = TypeVar("Item")
Result = TypeVar("Result")

# Polars counts the cores that affinity and container quotas leave, and obeys POLARS_MAX_THREADS.
CORES = thread_pool_size()


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) == 1 or CORES == 1:
        return list(map(work, items))
    return list(_pool(os.getpid()).map(work, items))


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(CORES, thread_name_prefix="lsa")
