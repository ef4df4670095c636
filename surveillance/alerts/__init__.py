"""Raise alerts from scenes, AIS tracks and located photos."""
