"""Cast and read votes."""
