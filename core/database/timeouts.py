"""PostgreSQL's limits on waiting and idling. SQLite has none of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper


def apply_defaults(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Runs for each new connection. Poolers refuse these as start-up options."""
    _set(connection.settings_dict.get("TIMEOUTS", {}), connection)


@contextmanager
def timeouts(**limits: str) -> Iterator[None]:
    """Other limits for long work, such as `lock_timeout="0"` for none."""
    before = _set(limits, connection)
    try:
        yield
    finally:
        if connection.is_usable():
            _set(before, connection)


def _set(limits: dict[str, str], database: Any) -> dict[str, str]:
    """Change the session's limits, and return what they were."""
    if database.vendor != "postgresql":
        return {}
    before = {}
    with database.cursor() as cursor:
        for name, limit in limits.items():
            cursor.execute(
                "SELECT current_setting(%s), set_config(%s, %s, false)", [name, name, limit]
            )
            before[name] = cursor.fetchone()[0]
    return before
