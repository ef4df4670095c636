"""Tell a JPEG that lacks only its end marker, or little more, from one that is cut short."""

import io
import re

import numpy as np
from PIL import Image

END_MARKER = b"\xff\xd9"
SCAN_MARKER = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e]([\x01-\x04])")
PROGRESSIVE_MARKER = b"\xff\xc2\x00"
MOST_ROWS_MISSING = 0.05


def is_nearly_whole(data: bytes) -> bool:
    """Whether a JPEG without an end marker holds all of its picture, or all but the last rows."""
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as opened:
        if opened.info.get("progressive"):
            return _has_last_scan(data, len(opened.getbands()))
    blocks = _block_means(data + END_MARKER)
    # If the decoder has no use for more data, grey rows at the bottom are the picture's own.
    if np.array_equal(blocks, _block_means(data + bytes(range(128)) + END_MARKER)):
        return True
    is_grey = np.isin(blocks, (127, 128)).reshape(len(blocks), -1).all(axis=1)
    return bool(np.cumprod(np.flip(is_grey)).mean() <= MOST_ROWS_MISSING)


def _block_means(data: bytes) -> np.ndarray:
    """One value for each block of 8 x 8 pixels. The decoder makes missing blocks grey."""
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as opened:
        opened.draft("L", (1, 1))
        return np.asarray(opened)


def _has_last_scan(data: bytes, components: int) -> bool:
    """Whether a scan has begun for the last bit of every coefficient (ITU-T T.81, B.2.3)."""
    finished: set[tuple[int, int]] = set()
    for scan in SCAN_MARKER.finditer(data, data.rfind(PROGRESSIVE_MARKER)):
        header = data[scan.end() : scan.end() + 2 * scan[1][0] + 3]
        first, last, bits = header[-3:]
        if bits & 0x0F == 0:
            finished |= {(id, k) for id in header[:-3:2] for k in range(first, last + 1)}
    return len(finished) >= 64 * components
