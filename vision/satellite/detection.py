"""A ship found in a scene, measured on the ground."""

import math
from dataclasses import dataclass

import numpy as np

from vision.satellite.hull import Hull
from vision.satellite.scene import SceneFile


@dataclass(frozen=True)
class Detection:
    confidence: float
    pixel_box: tuple[float, float, float, float]  # x0, y0, x1, y1
    corners: list[list[float]]  # of the hull, in pixels
    length_m: float
    width_m: float
    # Clockwise from north (from the picture's top without a georeference), 0..180:
    # bow and stern cannot be told apart.
    axis_deg: float
    longitude: float | None
    latitude: float | None

    @classmethod
    def measure(
        cls, hull: Hull, confidence: float, scene: SceneFile, zoom: np.ndarray
    ) -> "Detection":
        """`hull` is in the scene as resized by `zoom` (x, y)."""
        corners = hull.corners() / zoom
        starts = np.array([hull.at(-hull.length / 2, 0), hull.at(0, -hull.width / 2)]) / zoom
        ends = np.array([hull.at(hull.length / 2, 0), hull.at(0, hull.width / 2)]) / zoom
        longitude = latitude = None
        if scene.georeference:
            (bearing, _), (length, width) = scene.georeference.measure(starts, ends)
            longitude, latitude = scene.georeference.lonlat([corners.mean(axis=0)])[0].tolist()
        else:
            bearing = math.degrees(hull.angle) + 90
            length, width = np.linalg.norm((ends - starts) * scene.pixel_m, axis=1)
        inside = corners.clip(0, (scene.width, scene.height)).round(1)
        (x0, y0), (x1, y1) = inside.min(axis=0).tolist(), inside.max(axis=0).tolist()
        return cls(
            confidence=round(confidence, 3),
            pixel_box=(x0, y0, x1, y1),
            corners=corners.round(1).tolist(),
            length_m=round(float(length), 1),
            width_m=round(float(width), 1),
            axis_deg=round(float(bearing) % 180, 1) % 180,
            longitude=longitude,
            latitude=latitude,
        )
