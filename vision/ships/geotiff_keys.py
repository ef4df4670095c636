"""Look into a GeoTIFF's projection before GDAL does, which opens the grid files that it names."""

import re
import struct
import warnings
from pathlib import Path

from PIL.TiffImagePlugin import ImageFileDirectory_v2

GEO_ASCII_PARAMS = 34737
# Web Mercator is often written with the grid "@null", which is no file.
FILE_REFERENCE = re.compile(
    r'((grids|file|init|model)\s*=|PROJ4_GRIDS",\s*")(?!@null[^\s",/]*[\s"])'
    r"|PARAMETERFILE|GEOIDMODEL",
    re.IGNORECASE,
)


def projection_names_a_file(path: Path) -> bool:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        header = file.read(16)
        order, is_big = header[:2], b"+" in header[2:4]
        if order not in (b"II", b"MM"):
            return False
        # Pillow knows a BigTIFF only by its little-endian mark, but takes the order separately.
        header = b"II+\0" + header[4:] if is_big else b"II*\0" + header[4:8]
        try:
            tags = ImageFileDirectory_v2(header, order)
            file.seek(tags.next)
            tags.load(file)
        except (struct.error, OverflowError, ValueError, OSError):
            return False  # GDAL cannot read it either.
        return bool(FILE_REFERENCE.search(str(tags.get(GEO_ASCII_PARAMS, ""))))
