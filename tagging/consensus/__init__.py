"""Load the votes, compute their consensus with `learning.consensus`, and store it."""
