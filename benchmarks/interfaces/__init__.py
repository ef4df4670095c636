"""Time every page, endpoint and command of a real installation, at several sizes."""
