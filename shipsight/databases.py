"""How Shipsight connects to SQLite and to PostgreSQL."""

import sqlite3
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

# Older versions can lose a commit in WAL mode when two connections write and checkpoint at once:
# https://sqlite.org/wal.html#walresetbug. The fix also went into two older branches.
WAL_FIXED_IN = (3, 51, 3)
WAL_BACKPORTS = ((3, 50, 7), (3, 44, 6))


def postgresql(address: str) -> dict[str, Any]:
    try:
        found = dict(dj_database_url.parse(address, conn_max_age=600, conn_health_checks=True))
    except ValueError as error:
        raise ImproperlyConfigured(f"DATABASE_URL cannot be read: {error}") from None
    return found | {
        "OPTIONS": {"connect_timeout": 10} | found.get("OPTIONS", {}),  # type: ignore[operator]
        # Read by core.database.timeouts. A hung process loses its locks, and nobody waits for ever.
        "TIMEOUTS": {"idle_in_transaction_session_timeout": "10s", "lock_timeout": "20s"},
    }


def sqlite(path: Path) -> dict[str, Any]:
    if not path.exists():
        path.touch(mode=0o600)  # It holds password hashes and sessions.
    # The rollback journal is safe in every version, but readers and the writer take turns.
    journal = "WAL" if is_wal_safe(_choose_library()) else "DELETE"
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # EXTRA: an acknowledged vote survives a power cut, with either journal. IMMEDIATE:
            # writers queue for the lock, where a deferred transaction's first write would fail.
            "init_command": f"PRAGMA journal_mode={journal}; PRAGMA synchronous=EXTRA",
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
        },
    }


def is_wal_safe(version: tuple[int, ...]) -> bool:
    return version >= WAL_FIXED_IN or any(
        version[:2] == fixed[:2] and version >= fixed for fixed in WAL_BACKPORTS
    )


def _choose_library() -> tuple[int, ...]:
    """Give Django pysqlite3's SQLite if Python's own is too old, and return the version in use."""
    if is_wal_safe(sqlite3.sqlite_version_info) or not find_spec("pysqlite3"):
        return sqlite3.sqlite_version_info
    import pysqlite3

    # For the whole process: two copies of SQLite would not see each other's locks on a file.
    sys.modules.update({"sqlite3": pysqlite3, "sqlite3.dbapi2": pysqlite3.dbapi2})
    return pysqlite3.sqlite_version_info
