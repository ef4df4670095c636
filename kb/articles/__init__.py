"""Wikipedia's articles on the types."""
