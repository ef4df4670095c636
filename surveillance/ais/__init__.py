"""Read AIS, move its tracks to a moment, and match them with the ships in a scene."""
