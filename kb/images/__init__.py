"""Store, find and delete photos."""
