"""A scene as a pyramid of JPEG tiles. Level 0 has every pixel, and each next level half."""

import io
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from surveillance.models import Scene, Ship

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

    from vision.satellite.scene import SceneFile

TILE = 512
CHIP = 320


def top_level(scene: Scene) -> int:
    """The level at which the whole scene is one tile."""
    return max(math.ceil(math.log2(max(scene.width, scene.height) / TILE)), 0)


def tile_name(scene: Scene, level: int, column: int, row: int) -> str:
    return scene.stored_name(f"{level}-{column}-{row}.jpg")


def cut_tiles(scene: Scene, file: "SceneFile", progress: Callable[[int, int], object]) -> None:
    """Strips flow through the levels, so each level holds only a strip or two in memory."""
    from PIL import Image
    from rasterio.windows import Window

    def read() -> Iterator["Picture"]:
        for top in range(0, scene.height, TILE):
            progress(top, scene.height)
            size = (scene.width, min(TILE, scene.height - top))
            yield Image.fromarray(file.read(Window(0, top, *size), size))

    strips = _saved(scene, 0, read())
    for level in range(1, top_level(scene) + 1):
        strips = _saved(scene, level, _halved(strips))
    for _ in strips:
        pass


def _saved(scene: Scene, level: int, strips: Iterator["Picture"]) -> Iterator["Picture"]:
    for row, strip in enumerate(strips):
        for column, left in enumerate(range(0, strip.width, TILE)):
            tile = strip.crop((left, 0, min(left + TILE, strip.width), strip.height))
            default_storage.save(tile_name(scene, level, column, row), ContentFile(_jpeg(tile)))
        yield strip


def _halved(strips: Iterator["Picture"]) -> Iterator["Picture"]:
    for upper in strips:
        half = upper.reduce(2)
        if lower := next(strips, None):
            lower = lower.reduce(2)
            half = half.crop((0, 0, half.width, half.height + lower.height))
            half.paste(lower, (0, TILE // 2))
        yield half


def chip_of(ship: Ship) -> bytes:
    """The ship in the middle of its surroundings, outlined, as a JPEG put together from tiles."""
    from PIL import Image, ImageDraw

    x0, y0, x1, y1 = ship.pixel_box
    reach = max(x1 - x0, y1 - y0, 40)
    level = min(max(int(math.log2(2 * reach / CHIP)), 0), top_level(ship.scene))
    side = round(2 * reach / 2**level)
    left, top = (round(middle / 2**level - side / 2) for middle in ((x0 + x1) / 2, (y0 + y1) / 2))
    chip = Image.new("RGB", (side, side))
    for row in _tiles_over(top, side, ship.scene.height, level):
        for column in _tiles_over(left, side, ship.scene.width, level):
            with default_storage.open(tile_name(ship.scene, level, column, row)) as tile:
                chip.paste(Image.open(tile), (column * TILE - left, row * TILE - top))
    chip = chip.resize((CHIP, CHIP), Image.Resampling.BICUBIC)
    corners = [(x / 2**level - left, y / 2**level - top) for x, y in ship.corners]
    # A little wider than the hull, so that the line hides none of it.
    outline = [tuple(CHIP * (0.5 + 1.2 * (v / side - 0.5)) for v in corner) for corner in corners]
    ImageDraw.Draw(chip).polygon(outline, outline="#ffd84d")
    return _jpeg(chip)


def _tiles_over(start: int, length: int, limit: int, level: int) -> range:
    end = min(start + length, math.ceil(limit / 2**level))
    return range(max(start, 0) // TILE, (end - 1) // TILE + 1)


def _jpeg(picture: "Picture") -> bytes:
    data = io.BytesIO()
    picture.save(data, "JPEG", quality=90, subsampling=0)
    return data.getvalue()
