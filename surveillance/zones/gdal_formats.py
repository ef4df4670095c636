"""Shapefiles and GeoPackages as GeoJSON features, read by GDAL.

GDAL picks a driver by a file's content, and some drivers open any file or URL that it names. So it
is only given copies, under fixed names, that begin with the signature of one of these two formats.
"""

import io
import math
import sqlite3
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from django.conf import settings

from core.errors import InputError
from core.tables import Unused, open_text
from surveillance.zones.features import Feature
from surveillance.zones.outlines import transformer_from
from vision.satellite.geotiff_keys import FILE_REFERENCE

SHAPEFILE_SIGNATURE = b"\0\0\x27\x0a"
SQLITE_SIGNATURE = b"SQLite format 3\0"
SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")


def shapefile_features(name: str, parts: Mapping[str, bytes], unused: Unused) -> list[Feature]:
    """`parts` has the content of its files, by suffix."""
    if missing := [suffix for suffix in (".shx", ".dbf") if suffix not in parts]:
        raise InputError(
            f"{name} lacks its {' and '.join(missing)}. Put all of a Shapefile's files in one zip."
        )
    if not parts[".shp"].startswith(SHAPEFILE_SIGNATURE):
        raise InputError(f"{name} is not a Shapefile.")
    # GDAL reads lost records as features without a geometry. The header counts 16-bit words.
    if len(parts[".shp"]) < 2 * int.from_bytes(parts[".shp"][24:28]):
        raise InputError(f"{name} is damaged or cut short.")
    _check_projection(parts.get(".prj", b"").decode("latin-1"))
    encoding = None if ".cpg" in parts else _encoding_of(parts[".dbf"])
    with _copied(parts) as stem:
        path = stem.with_suffix(".shp")
        return list(_layer_features(path, name, unused, encoding=encoding))


def _encoding_of(table: bytes) -> str | None:
    """That of a .dbf's records; None if its header states one, or any will do."""
    records = table[int.from_bytes(table[8:10], "little") :].rstrip(b"\x1a")
    if table[29:30] != b"\0" or records.isascii():
        return None
    with open_text(io.BytesIO(b" ".join(records.replace(b"\0", b" ").split()))) as text:
        return getattr(text, "encoding", None)


def geopackage_features(content: bytes, unused: Unused) -> list[Feature]:
    """Those of every layer. `content` begins with SQLite's signature."""
    with _copied({".gpkg": content}) as stem:
        path = stem.with_suffix(".gpkg")
        try:
            layers = _keep_only_tables(path, unused)
        except sqlite3.Error as error:
            raise InputError(f"The zone file is not a whole GeoPackage: {error}.") from None
        return [
            feature
            for layer in layers
            for feature in _layer_features(path, f"Layer '{layer[:100]}'", unused, layer=layer)
        ]


@contextmanager
def _copied(parts: Mapping[str, bytes]) -> Iterator[Path]:
    """The path, without a suffix, of the copies."""
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        for suffix, content in parts.items():
            Path(folder, f"zones{suffix}").write_bytes(content)
        yield Path(folder, "zones")


def _keep_only_tables(path: Path, unused: Unused) -> list[str]:
    """Return the feature tables' names. A view or a virtual table could run SQL or read files."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "PRAGMA writable_schema = ON;"
            "DELETE FROM sqlite_master WHERE sql NOT LIKE 'CREATE TABLE%'"
        )
    with closing(sqlite3.connect(path)) as database:
        for row in database.execute("SELECT * FROM gpkg_spatial_ref_sys"):
            _check_projection(" ".join(map(str, row)))
        tables = {name.lower() for (name,) in database.execute("SELECT name FROM sqlite_master")}
        contents = database.execute("SELECT table_name, data_type FROM gpkg_contents").fetchall()
    layers = []
    for name, kind in contents:
        if kind == "features" and str(name).lower() in tables:
            layers.append(str(name))
        else:
            unused.add_row(f"Layer '{str(name)[:100]}'", "It is not a table of features.")
    return layers


def _check_projection(definition: str) -> None:
    if FILE_REFERENCE.search(definition):
        raise InputError("The zones' projection names another file. Save them with an EPSG code.")


def _layer_features(path: Path, name: str, unused: Unused, **options: Any) -> Iterator[Feature]:
    from pyogrio import errors, raw

    try:
        # GDAL warns of what it has put right, such as a ring that is not closed.
        with warnings.catch_warnings(action="ignore"):
            about, _, shapes, columns = raw.read(
                path, force_2d=True, datetime_as_string=True, **options
            )
        geometries = shapely.from_wkb(shapes, on_invalid="fix")
    except (errors.DataSourceError, errors.DataLayerError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{name} is damaged or cut short.") from error
    except (UnicodeDecodeError, LookupError):
        raise InputError(f"{name} has text that is not in the encoding that it states.") from None
    if geometries is None:
        raise InputError(f"{name} has no geometry.")
    transformer = transformer_from(about["crs"]) if about["crs"] else None
    if transformer is None:
        if (np.abs(shapely.get_coordinates(geometries)) > (360, 90)).any():
            raise InputError(f"{name} states no projection (.prj), and is not in degrees.")
        unused.add_row(name, "It states no projection, so it was read as WGS 84 degrees.")
    for geometry, *values in zip(geometries, *(c.tolist() for c in columns), strict=True):
        properties = dict(zip(about["fields"], map(_plain, values), strict=True))
        yield Feature(geometry and geometry.__geo_interface__, properties, transformer)


def _plain(value: Any) -> Any:
    """A cell as JSON can hold it."""
    if isinstance(value, bytes) or (isinstance(value, float) and math.isnan(value)):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
