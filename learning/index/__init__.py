"""Nearest neighbours in several vector spaces at once."""
