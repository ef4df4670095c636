"""What training takes from the votes, and what it gives back to the queue."""
