"""Fetch articles from Wikipedia and photos from Commons."""
