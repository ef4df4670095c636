"""Classify a description, and find the passages that explain it."""
