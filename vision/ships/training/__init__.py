"""Train the detector's weights: `python -m vision.ships.training --help`."""
