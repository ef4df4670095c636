"""Bring the database's schema up to date, one process at a time."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.commands.migrate import Command as DjangoMigrate
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from core.database.timeouts import timeouts

MIGRATION_LOCK = 0x5B1B
MIGRATION_IDLE = "2min"


class _ReportingMigrate(DjangoMigrate):
    """Names each migration as it starts. Django's own line reaches a log only when it ends."""

    def migration_progress_callback(
        self, action: str, migration: Any = None, fake: bool = False
    ) -> None:
        if action == "apply_start":
            self.stderr.write(f"  Applying {migration}", style_func=str)


def migrate() -> None:
    """An upgrade reports its steps on standard error. A new database is quick, and silent."""
    executor = MigrationExecutor(connection)
    if not (plan := executor.migration_plan(executor.loader.graph.leaf_nodes())):
        return
    if is_upgrade := bool(executor.loader.applied_migrations):
        print(
            f"Upgrading the database (steps: {len(plan)}). A large catalogue can take minutes.",
            file=sys.stderr,
        )
    with migration_lock():
        command = _ReportingMigrate() if is_upgrade else "migrate"
        call_command(command, verbosity=0, skip_checks=True)


@contextmanager
def migration_lock() -> Iterator[None]:
    """Web, workers and commands may all start together on a database that needs migrating."""
    if connection.vendor == "sqlite":
        from filelock import FileLock

        with FileLock(settings.HOME / "migrate.lock"):
            yield
        return
    # A process that hangs here would keep all others from starting, so it too is ended in time.
    idle_limits = timeouts(
        idle_session_timeout=MIGRATION_IDLE, idle_in_transaction_session_timeout=MIGRATION_IDLE
    )
    with idle_limits, connection.cursor() as cursor:
        with timeouts(lock_timeout="0"):
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
