"""The knowledge base: types, images and articles."""
