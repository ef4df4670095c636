"""For developers. None of it is in the wheel."""
