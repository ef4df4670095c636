"""The database's part of a backup: each table as JSON Lines, with the migrations that shaped it."""

import base64
import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from core.database import sequences, sql
from core.database.batching import batches
from core.database.migrating import migration_lock
from core.database.timeouts import timeouts
from core.progress import Progress

ROWS_A_READ = 2000
VALUES_A_STATEMENT = 20_000

Migrations = Sequence[Sequence[str]]  # Pairs of app and migration.


def migrations() -> Migrations:
    leaves = MigrationExecutor(connection).loader.graph.leaf_nodes()
    return [leaf for leaf in leaves if leaf[0] in settings.OWN_APPS]


def knows(listed: Migrations) -> bool:
    known = MigrationExecutor(connection).loader.graph.nodes
    return all(tuple(migration) in known for migration in listed)


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees the same moment. Only SQLite's rollback journal makes writers wait."""
    is_sqlite = connection.vendor == "sqlite"
    with timeouts(idle_in_transaction_session_timeout="0"), connection.cursor() as cursor:
        cursor.execute("BEGIN" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            cursor.execute("SELECT COUNT(*) FROM django_migrations")  # The first read fixes it.
            yield
        finally:
            cursor.execute("ROLLBACK")


def write_tables(archive: zipfile.ZipFile, progress: Progress) -> dict[str, Any]:
    tables, models = {}, _models(apps)
    for done, model in enumerate(models, start=1):
        fields = [field.attname for field in model._meta.concrete_fields]
        entry = zipfile.ZipInfo(f"tables/{model._meta.db_table}.jsonl")
        entry.compress_type = zipfile.ZIP_DEFLATED
        count = 0
        with archive.open(entry, "w", force_zip64=True) as file:
            for rows in batches(model._base_manager.values_list(*fields).iterator(), ROWS_A_READ):
                file.write("".join(json.dumps(row, default=_text) + "\n" for row in rows).encode())
                count += len(rows)
        tables[model._meta.db_table] = {
            "fields": fields,
            "rows": count,
            "last_id": sequences.last_id(model),
        }
        progress(done, len(models), "Copying tables")
    return tables


def load_tables(
    archive: zipfile.ZipFile, listed: Migrations, tables: dict[str, Any], progress: Progress
) -> None:
    """Take the empty database back to the backup's schema, and load the rows.

    Migrating forward from there is the very upgrade that the backup's own database would get.
    """
    targets: list[Any] = [tuple(migration) for migration in listed]
    # Any other process that started meanwhile would migrate the schema forward again.
    with migration_lock():
        executor = MigrationExecutor(connection)
        later_apps = [(app, None) for app in settings.OWN_APPS if app not in dict(targets)]
        if plan := executor.migration_plan(targets + later_apps):
            progress(0, 0, "Returning the empty database to the backup's version")
            executor.migrate(targets + later_apps, plan)
        _load_rows(archive, _models(executor.loader.project_state(targets).apps), tables, progress)


def _load_rows(
    archive: zipfile.ZipFile, models: list[type[Model]], tables: dict[str, Any], progress: Progress
) -> None:
    may_idle = timeouts(idle_in_transaction_session_timeout="0")  # The archive may be slow to read.
    with may_idle, transaction.atomic(), connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), list(tables), allow_cascade=True):
            cursor.execute(statement)
        for done, model in enumerate(models, start=1):
            table = tables[model._meta.db_table]
            with archive.open(f"tables/{model._meta.db_table}.jsonl") as lines:
                _insert(model, table["fields"], map(json.loads, lines))
            if table["last_id"]:  # Were an id reused, its old vector would pass as new.
                sequences.set_last_id(model, table["last_id"])
            progress(done, len(models), "Restoring tables")


def _models(registry: Apps) -> list[type[Model]]:
    models = registry.get_models(include_auto_created=True)
    return [model for model in models if model._meta.app_label in settings.OWN_APPS]


def _text(value: object) -> str:
    """In the form that the field's `to_python` reads."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _insert(model: type[Model], names: list[str], rows: Iterable[list[Any]]) -> None:
    """Plain SQL, since the ORM would give `auto_now` fields new values."""
    database = connections[DEFAULT_DB_ALIAS]
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields, quote = [by_name[name] for name in names], database.ops.quote_name
    into = f"{quote(model._meta.db_table)} ({', '.join(quote(str(f.column)) for f in fields)})"
    for batch in batches(rows, VALUES_A_STATEMENT // len(fields)):
        prepared = [
            [f.get_db_prep_save(f.to_python(v), database) for f, v in zip(fields, row, strict=True)]
            for row in batch
        ]
        clause, parameters = sql.values(prepared)
        sql.run(f"INSERT INTO {into} {clause}", *parameters)
