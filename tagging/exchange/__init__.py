"""Import and export votes."""
