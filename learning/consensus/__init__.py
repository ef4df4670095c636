"""From votes to a consensus and the queue's priorities."""
