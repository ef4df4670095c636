"""Distances and boxes on the globe, right across the antimeridian and near the poles."""

import numpy as np
from numpy.typing import ArrayLike

RADIUS_M = 6_371_000.0
Box = tuple[float, float, float, float]  # west, south, east, north


def in_space(longitude: ArrayLike, latitude: ArrayLike) -> np.ndarray:
    """Points in metres from the Earth's centre. Between near ones, a chord is the distance."""
    lon, lat = np.radians(longitude), np.radians(latitude)
    return RADIUS_M * np.stack(
        [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1
    )


def heading_vectors(longitude: np.ndarray, latitude: np.ndarray, course: np.ndarray) -> np.ndarray:
    """Unit vectors in space along the courses, which are degrees clockwise from north."""
    lon, lat, course = np.radians(longitude), np.radians(latitude), np.radians(course)
    east = np.stack([-np.sin(lon), np.cos(lon), np.zeros_like(lon)], axis=-1)
    north = np.stack([-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)], axis=-1)
    return east * np.sin(course)[:, None] + north * np.cos(course)[:, None]


def box_around(longitude: ArrayLike, latitude: ArrayLike) -> Box:
    """Points on both sides of the antimeridian get a box all round the globe."""
    west, east = float(np.min(longitude)), float(np.max(longitude))
    if east - west > 180:
        west, east = -180, 180
    return west, float(np.min(latitude)), east, float(np.max(latitude))


def widened(box: Box, metres: float) -> Box:
    west, south, east, north = box
    margin = float(np.degrees(metres / RADIUS_M))
    south, north = max(south - margin, -90), min(north + margin, 90)
    margin /= float(np.cos(np.radians(max(abs(south), abs(north)))))
    if west - margin < -180 or east + margin > 180:
        return -180, south, 180, north
    return west - margin, south, east + margin, north


def within(box: Box, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    west, south, east, north = box
    return (west <= longitude) & (longitude <= east) & (south <= latitude) & (latitude <= north)
