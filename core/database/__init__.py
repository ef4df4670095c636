"""Locks, timeouts, migrating and plain SQL, for SQLite and PostgreSQL alike."""
