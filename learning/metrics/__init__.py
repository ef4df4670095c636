"""Score a model, and compare it with another."""
