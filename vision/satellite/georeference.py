"""From a scene's pixels to longitude and latitude, and back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod, Transformer
from pyproj.exceptions import ProjError

EARTH = Geod(ellps="WGS84")
NOT_ON_EARTH = "The scene's georeference does not give a place on the Earth."


@dataclass(frozen=True)
class Georeference:
    crs: str  # WKT
    transform: tuple[float, ...]  # x = a col + b row + c; y = d col + e row + f

    @classmethod
    def of(cls, dataset: Any) -> "Georeference | None":
        """A rasterio dataset's georeference, if it has one."""
        crs, transform = dataset.crs, dataset.transform
        if not crs or not (crs.is_geographic or crs.is_projected) or transform.is_identity:
            return None
        georeference = cls(crs.to_wkt(), tuple(transform)[:6])
        try:
            outline = georeference.outline(dataset.width, dataset.height)
        except ProjError as error:
            raise ValueError(NOT_ON_EARTH) from error
        if not np.isfinite(outline).all() or np.abs(outline[:, 1]).max() > 90:
            raise ValueError(NOT_ON_EARTH)
        return georeference

    @cached_property
    def _to_degrees(self) -> Transformer:
        return Transformer.from_crs(self.crs, "EPSG:4326", always_xy=True)

    def lonlat(self, pixels: ArrayLike) -> np.ndarray:
        """(n, 2) pixel positions -> (n, 2) degrees, with longitude in -180..180."""
        affine = np.reshape(self.transform, (2, 3))
        x, y = (np.asarray(pixels) @ affine[:, :2].T + affine[:, 2]).T
        longitude, latitude = self._to_degrees.transform(x.tolist(), y.tolist())
        with np.errstate(invalid="ignore"):
            return np.column_stack([(np.array(longitude) + 180) % 360 - 180, latitude])

    def pixels(self, lonlat: np.ndarray) -> np.ndarray:
        """The inverse of `lonlat`, for places near the scene."""
        affine = np.reshape(self.transform, (2, 3))
        longitude, latitude = lonlat.T.tolist()
        x, y = self._to_degrees.transform(longitude, latitude, direction="INVERSE")
        source = self._to_degrees.source_crs
        if source and source.is_geographic:  # the scene's longitudes may run past 180
            x = (np.array(x) - affine[0, 2] + 180) % 360 - 180 + affine[0, 2]
        return (np.column_stack([x, y]) - affine[:, 2]) @ np.linalg.inv(affine[:, :2]).T

    def measure(self, starts: ArrayLike, ends: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Bearings in degrees and ground distances in metres between pixel positions."""
        (lon0, lat0), (lon1, lat1) = self.lonlat(starts).T.tolist(), self.lonlat(ends).T.tolist()
        bearings, _, metres = EARTH.inv(lon0, lat0, lon1, lat1)
        return np.array(bearings), np.array(metres)

    def pixel_m(self, x: float, y: float) -> tuple[float, float]:
        """A pixel's sides on the ground, which in Mercator or degrees are not the file's units."""
        _, (across, down) = self.measure([(x, y), (x, y)], [(x + 1, y), (x, y + 1)])
        return float(across), float(down)

    def outline(self, width: int, height: int) -> np.ndarray:
        """Points round the scene's edge, in degrees."""
        corners = np.array([(0, 0), (0, height), (width, height), (width, 0), (0, 0)])
        sides = np.linspace(corners[:-1], corners[1:], 8, endpoint=False, axis=1)
        return self.lonlat(sides.reshape(-1, 2))
