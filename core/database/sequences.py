"""The counters from which tables draw their ids. The ORM cannot read or set them."""

from django.db import connection
from django.db.models import AutoField, Model


def last_id(model: type[Model]) -> int | None:
    """The last id given out, also if its row has been deleted."""
    if not isinstance(model._meta.pk, AutoField):
        return None
    query = {
        "sqlite": "SELECT MAX(seq) FROM sqlite_sequence WHERE name = %s",
        "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))",
    }
    with connection.cursor() as cursor:
        cursor.execute(query[connection.vendor], [model._meta.db_table])
        return cursor.fetchone()[0] or None


def set_last_id(model: type[Model], value: int) -> None:
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, value])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, value])
