"""Look into a scene's projection before GDAL does, which opens the grid files that it names."""

import html
import io
import re
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from PIL.TiffImagePlugin import ImageFileDirectory_v2

GEO_ASCII_PARAMS = 34737
JP2_SIGNATURE = b"\0\0\0\x0cjP  \r\n\x87\n"
LARGEST_BOX_BYTES = 100 * 2**20  # GDAL reads no larger one.
GML_PROJECTION = re.compile(r"""srsName\s*=\s*("[^"]*"|'[^']*')""", re.IGNORECASE)
# Web Mercator is often written with the grid "@null", which is no file.
FILE_REFERENCE = re.compile(
    r'((grids|file|init|model)\s*=|PROJ4_GRIDS",\s*")(?!@null[^\s",/]*[\s"])'
    r"|PARAMETERFILE|GEOIDMODEL",
    re.IGNORECASE,
)


def projection_names_a_file(path: Path) -> bool:
    with path.open("rb") as file:
        is_jp2 = file.read(len(JP2_SIGNATURE)) == JP2_SIGNATURE
        return any(map(FILE_REFERENCE.search, _in_jp2(file) if is_jp2 else [_in_tiff(file)]))


def _in_tiff(file: IO[bytes]) -> str:
    """The text of its projection; empty for a file that is no TIFF."""
    file.seek(0)
    header = file.read(16)
    order, is_big = header[:2], b"+" in header[2:4]
    if order not in (b"II", b"MM"):
        return ""
    # Pillow knows a BigTIFF only by its little-endian mark, but takes the order separately.
    header = b"II+\0" + header[4:] if is_big else b"II*\0" + header[4:8]
    with warnings.catch_warnings(action="ignore"):
        try:
            tags = ImageFileDirectory_v2(header, order)
            file.seek(tags.next)
            tags.load(file)
        except (struct.error, OverflowError, ValueError, OSError):
            return ""  # GDAL cannot read it either.
        return str(tags.get(GEO_ASCII_PARAMS, ""))


def _in_jp2(file: IO[bytes]) -> Iterator[str]:
    """The texts of its projections: a box holds one as a small GeoTIFF, or in GML."""
    start = file.tell()
    end = file.seek(0, io.SEEK_END)
    while start + 16 <= end:
        file.seek(start)
        size, kind = struct.unpack(">I4s", file.read(8))
        size = int.from_bytes(file.read(8)) if size == 1 else size or end - start
        start += max(size, 8)
        content = b""
        if kind.lower() in (b"uuid", b"asoc"):
            content = file.read(min(max(start - file.tell(), 0), LARGEST_BOX_BYTES))
        if kind.lower() == b"uuid":
            yield _in_tiff(io.BytesIO(content[16:]))
        else:
            names = GML_PROJECTION.findall(content.decode("latin-1"))
            yield from map(html.unescape, names)
