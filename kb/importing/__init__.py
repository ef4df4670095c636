"""Read photos from folders, archives, manifests and uploads."""
