"""The tagset: ship types and their tree."""
