"""The tagging queue: its entries, and the leases of images to annotators."""
