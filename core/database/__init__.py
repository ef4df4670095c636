"""Locks, timeouts and plain SQL, for SQLite and PostgreSQL alike."""
