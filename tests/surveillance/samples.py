"""Small made-up scenes, AIS files and zones."""

import io
import json
import warnings
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import rasterio
from pyproj import Geod

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
UTM = {"crs": "EPSG:32610", "transform": rasterio.Affine(3, 0, 556_000, 0, -3, 4_180_000)}
# x, y, length and beam in pixels, and the axis in degrees clockwise from up.
SHIPS = [(150, 120, 70, 11, 30), (430, 300, 50, 9, 100)]
NOAA_HEADER = "MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading,VesselName,VesselType,Length"


def sea(ships=SHIPS, size=(600, 420), water=(62, 82, 72)):
    """RGB pixels of rippled water with drawn bulk carriers."""
    rng = np.random.default_rng(0)
    pixels = rng.normal(water, 1.5, (size[1], size[0], 3)).astype(np.float32)
    ship = np.zeros((28, 160, 4), np.float32)
    outline = [
        (0, 5),
        (8, 0),
        (135, 0),
        (152, 6),
        (159, 14),
        (152, 21),
        (135, 27),
        (8, 27),
        (0, 22),
    ]
    cv2.fillConvexPoly(ship, np.array(outline), (190, 115, 95, 1))
    for hatch in range(34, 130, 20):
        ship[6:22, hatch : hatch + 14, :3] = (215, 150, 125)
    ship[2:26, 14:24, :3] = 240
    for x, y, length, beam, axis in ships:
        small = cv2.resize(ship, (length, beam), interpolation=cv2.INTER_AREA)
        affine = cv2.getRotationMatrix2D(((length - 1) / 2, (beam - 1) / 2), 90 - axis, 1)
        affine[:, 2] += (x - length / 2, y - beam / 2)
        layer = cv2.warpAffine(small, affine, size)
        pixels = pixels * (1 - layer[..., 3:]) + layer[..., :3]
    return cv2.GaussianBlur(pixels, (0, 0), 0.7).clip(0, 255).astype(np.uint8)


def write_scene(path, pixels=None, driver="GTiff", **options):
    bands = np.atleast_3d(sea() if pixels is None else pixels).transpose(2, 0, 1)
    count, height, width = bands.shape
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(
            path, "w", driver, width, height, count, dtype=bands.dtype, **options
        ) as file,
    ):
        file.write(bands)
    return path


def place_of(x, y):
    """Longitude and latitude of a pixel of a scene in UTM."""
    from rasterio.warp import transform

    easting, northing = rasterio.transform.xy(UTM["transform"], y, x, offset="ul")
    (longitude,), (latitude,) = transform(UTM["crs"], "EPSG:4326", [easting], [northing])
    return longitude, latitude


def moved(place, bearing, metres):
    return Geod(ellps="WGS84").fwd(*place, bearing, metres)[:2]


def track(mmsi, place, seconds=(-200, 200), knots=0, course=0, name="", type=80, length=210):
    """NOAA lines of a vessel that passes `place` at noon."""
    lines = []
    for second in seconds:
        longitude, latitude = moved(place, course, knots * 1852 / 3600 * second)
        time = f"{NOON + timedelta(seconds=second):%Y-%m-%dT%H:%M:%S}"
        lines.append(
            f"{mmsi},{time},{latitude:.6f},{longitude:.6f},{knots},{course},511,"
            f"{name},{type},{length}"
        )
    return lines


def named(name, text):
    file = io.BytesIO(text.encode() if isinstance(text, str) else text)
    file.name = name
    return file


def upload(file):
    """For Playwright's `set_input_files`."""
    return {"name": file.name, "mimeType": "text/plain", "buffer": file.read()}


def noaa(*tracks):
    return named("ais.csv", "\n".join([NOAA_HEADER, *(line for lines in tracks for line in lines)]))


def square(place, degrees=0.002):
    x, y = place
    corners = ((-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1))
    return [[x + dx * degrees, y + dy * degrees] for dx, dy in corners]


def zone(*rings, **properties):
    geometry = {"type": "Polygon", "coordinates": list(rings)}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def zone_file(*features, **members):
    collection = {"type": "FeatureCollection", "features": list(features), **members}
    return named("zones.geojson", json.dumps(collection))


FIRST, SECOND = (place_of(*ship[:2]) for ship in SHIPS)
TANKER = track(366_000_001, FIRST, name="OCEAN STAR")
