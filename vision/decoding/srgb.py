"""Convert a decoded picture to sRGB and shrink it, without a second copy at its full size."""

import io
import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from PIL import Image, ImageCms

SRGB = ImageCms.createProfile("sRGB")
TILE_SIDE = 2048
# As in Pillow's `thumbnail`: averaging down to twice the final size does not show.
REDUCING_GAP = 2
WHITE_LEVELS = (1, 255, 1023, 4095, 16383, 65535)


def to_srgb(picture: Image.Image, max_side: int | None) -> Image.Image:
    """A new RGB picture of at most `max_side`, with white behind what is transparent."""
    factor = max(1, max(picture.size) // (REDUCING_GAP * max_side)) if max_side else 1
    white = _white_level(picture) if picture.mode.startswith(("I", "F")) else None
    result = Image.new("RGB", (-(-picture.width // factor), -(-picture.height // factor)))
    for left, top, tile in _tiles(picture, factor * math.ceil(TILE_SIDE / factor)):
        if white is not None:
            tile = Image.fromarray(np.rint(_deep_values(tile) * (255 / white)).astype(np.uint8))
        tile = _converted(tile, picture.info.get("icc_profile"))
        result.paste(tile.reduce(factor) if factor > 1 else tile, (left // factor, top // factor))
    if not max_side or max(picture.size) <= max_side:
        return result
    width, height = (max(1, round(side * max_side / max(picture.size))) for side in picture.size)
    box = 0, 0, picture.width / factor, picture.height / factor
    return result.resize((width, height), Image.Resampling.BICUBIC, box)


def _tiles(picture: Image.Image, side: int) -> Iterator[tuple[int, int, Image.Image]]:
    for top in range(0, picture.height, side):
        for left in range(0, picture.width, side):
            box = left, top, min(left + side, picture.width), min(top + side, picture.height)
            yield left, top, picture if box == (0, 0, *picture.size) else picture.crop(box)


def _converted(tile: Image.Image, profile: bytes | None) -> Image.Image:
    if tile.has_transparency_data:
        background = Image.new("RGBA", tile.size, "white")
        tile = Image.alpha_composite(background, tile.convert("RGBA")).convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):  # Browsers, too, ignore a profile that does not fit.
            converted = ImageCms.profileToProfile(tile, io.BytesIO(profile), SRGB, outputMode="RGB")
            return converted or tile
    return tile if tile.mode == "RGB" else tile.convert("RGB")


def _white_level(picture: Image.Image) -> float:
    """Pillow would clip deep grey values to white. Sensors often fill only 10 to 14 bits."""
    peak = max(float(_deep_values(tile).max()) for *_, tile in _tiles(picture, TILE_SIDE))
    return next((level for level in WHITE_LEVELS if peak <= level), peak)


def _deep_values(tile: Image.Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(tile, dtype=np.float32), posinf=0).clip(min=0)
