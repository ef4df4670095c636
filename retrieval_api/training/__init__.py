"""Train and evaluate models, and pass their suggestions to the tagging queue."""
