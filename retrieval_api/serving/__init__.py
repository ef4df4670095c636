"""Which model serves, and what a web process keeps in memory to search with it."""
