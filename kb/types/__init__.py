"""The tagset: ship types and their tree."""

from learning import wordnet  # noqa: F401
