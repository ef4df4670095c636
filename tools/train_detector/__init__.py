"""Train the detector's weights: `python -m tools.train_detector --help`."""
