"""Classify a photo's embedding, from the types' texts and from votes."""
