"""Store scenes, find their ships, and cut tiles for the viewer."""
