"""Read zones from GeoJSON, KML, a GeoPackage, or a zip of those or of Shapefiles."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import IO, Any

from core import limits
from core.errors import InputError
from core.tables import Unused, open_text
from kb.importing.archives import Member, archive_members, archive_stem, with_inner_archives
from surveillance.zones import gdal_formats
from surveillance.zones.features import Feature, NewZone, zones_of
from surveillance.zones.kml import kml_features
from surveillance.zones.outlines import transformer_from

FILE_BYTES = 64 * limits.MEGABYTE
WHOLE_FILES = (".geojson", ".kml", ".gpkg")
XML_START = re.compile(rb"[\xef\xbb\xbf\xff\xfe\0\s]*<")


def read_zones(file: IO[bytes], unused: Unused | None = None) -> list[NewZone]:
    """All of the file's zones, or an error that names the first bad one."""
    unused = unused or Unused()
    limits.check_size("The zone file", file.seek(0, 2), FILE_BYTES)
    file.seek(0)
    content = file.read()
    read = _zip_features if content.startswith(b"PK") else _features
    return zones_of(read(content, unused), unused)


def zones_in(document: Any, unused: Unused) -> list[NewZone]:
    """The zones of parsed GeoJSON."""
    return zones_of(_geojson_features(document), unused)


def read_json(file: IO[bytes]) -> Any:
    limits.check_size("The zone file", file.seek(0, 2), FILE_BYTES)
    try:
        with open_text(file) as text:
            return json.load(text, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        raise InputError(
            f"The zone file is not JSON ({error}), KML, a GeoPackage or a zipped Shapefile."
        ) from None
    except (RecursionError, ValueError):
        raise InputError("The zone file is nested too deeply, or has an absurd number.") from None


def _features(content: bytes, unused: Unused) -> Iterator[Feature]:
    if content.startswith(gdal_formats.SQLITE_SIGNATURE):
        yield from gdal_formats.geopackage_features(content, unused)
    elif content.startswith(gdal_formats.SHAPEFILE_SIGNATURE):
        yield from gdal_formats.shapefile_features("The Shapefile", {".shp": content}, unused)
    elif XML_START.match(content):
        yield from kml_features(io.BytesIO(content), unused)
    else:
        yield from _geojson_features(read_json(io.BytesIO(content)))


def _zip_features(content: bytes, unused: Unused) -> Iterator[Feature]:
    """A KMZ is such a zip too. Zips within it are read as folders."""
    with ExitStack() as opened:
        archive = Member("The zone file", len(content), lambda: io.BytesIO(content))
        outer = archive_members(archive, opened)
        inner_bytes = sum(m.size for m in outer if archive_stem(m.name) is not None)
        limits.check_size("The zone file, unpacked,", inner_bytes, FILE_BYTES)
        members = {
            PurePosixPath(m.name.lower()): m for m in with_inner_archives(iter(outer), opened)
        }
        wanted = {
            path: member
            for path, member in members.items()
            if path.suffix in WHOLE_FILES
            or (path.suffix in gdal_formats.SHAPEFILE_PARTS and path.with_suffix(".shp") in members)
        }
        # Beside other zone files, a .json is as often metadata.
        wanted = wanted or {path: m for path, m in members.items() if path.suffix == ".json"}
        unpacked = sum(member.size for member in wanted.values())
        limits.check_size("The zone file, unpacked,", unpacked, FILE_BYTES)
        for path, member in members.items():
            if path not in wanted:
                unused.add_row(member.name[:200], "This file was not used.")
            elif path.suffix not in gdal_formats.SHAPEFILE_PARTS:
                yield from _features(member.read(), unused)
            elif path.suffix == ".shp":
                siblings = map(path.with_suffix, gdal_formats.SHAPEFILE_PARTS)
                parts = {part.suffix: wanted[part].read() for part in siblings if part in wanted}
                yield from gdal_formats.shapefile_features(member.name[:200], parts, unused)


def _geojson_features(document: Any) -> Iterator[Feature]:
    match document:
        case {"type": "FeatureCollection", "features": [_, *_] as features}:
            pass
        case {"type": "Feature"}:
            features = [document]
        case {"type": "Polygon" | "MultiPolygon" | "GeometryCollection"}:
            features = [{"geometry": document}]
        case _:
            raise InputError("There are no zones here: a GeoJSON FeatureCollection is expected.")
    code = _crs_code(document.get("crs"))
    to_degrees = transformer_from(code) if code else None
    for number, feature in enumerate(features, start=1):
        if not isinstance(feature, dict) or not isinstance(feature.get("properties") or {}, dict):
            raise InputError(f"Feature {number}: It is not a GeoJSON Feature.")
        properties = feature.get("properties") or {}
        yield Feature(feature.get("geometry"), properties, to_degrees, feature.get("id"))


def _crs_code(crs: Any) -> str | None:
    """The projection that older GeoJSON names. Only a code is taken: PROJ text can name files."""
    match crs:
        case {"properties": {"name": str(name)}} if re.search(r"CRS:?84$|:4326$", name):
            return None
        case {"properties": {"name": str(name)}} if code := re.search(
            r"(EPSG|ESRI)\b.*?(\d{4,6})$", name[:200]
        ):
            return f"{code[1]}:{code[2]}"
    if crs:
        raise InputError("The file's 'crs' is not a known EPSG code. Save it in WGS 84.")
    return None
