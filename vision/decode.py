"""Turn a picture file into upright sRGB pixels: the one view that browsers and models get."""

import io
import math
import threading
import warnings
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms

pillow_heif.register_heif_opener()

# Pillow reads many more, some through outside programs; nobody needs those for ship photos.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "GIF", "BMP")
MAX_PIXELS = 120_000_000
MAX_JPEG_PIXELS = 210_000_000  # Phones take 200 million, and a JPEG shrinks while it is decoded.
LARGE_PIXELS = 30_000_000
TO_UPRIGHT: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SRGB = ImageCms.createProfile("sRGB")

Image.MAX_IMAGE_PIXELS = MAX_JPEG_PIXELS
# Pillow warns of too many pixels and of damaged EXIF, which are both dealt with here.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin)$")
# A large scan can take gigabytes, and an import decodes on every core.
_one_large_picture = threading.Lock()


class BadPicture(ValueError):
    """The file cannot be shown as a picture; the message says why."""


@dataclass(frozen=True)
class Photo:
    picture: Image.Image
    size: tuple[int, int]  # Upright and before any shrinking.
    format: str
    is_plain: bool  # Every browser shows the file's own bytes just as `picture`.
    position: tuple[float, float] | None  # Latitude, longitude.
    taken_at: datetime | None


def decode(data: bytes | IO[bytes], max_side: int | None = None) -> Image.Image:
    """The file's picture in RGB, upright, and shrunk to `max_side` if it is larger."""
    return read_photo(data, max_side).picture


def read_photo(data: bytes | IO[bytes], max_side: int | None = None) -> Photo:
    """Like `decode`, with what the file says about itself."""
    try:
        with Image.open(
            io.BytesIO(data) if isinstance(data, bytes) else data, formats=FORMATS
        ) as f:
            return _read(f, max_side)
    except BadPicture:
        raise
    except Image.UnidentifiedImageError:
        raise BadPicture("not a JPEG, PNG, WebP, TIFF, HEIC, AVIF, GIF or BMP picture") from None
    except Image.DecompressionBombError:
        raise _too_large() from None
    except MemoryError:
        raise
    except Exception as error:  # Each decoder fails in ways of its own.
        raise BadPicture(f"the picture is damaged ({error})") from error


def _too_large() -> BadPicture:
    return BadPicture(
        f"the picture has more than {MAX_PIXELS // 10**6} million pixels "
        f"({MAX_JPEG_PIXELS // 10**6} million for a JPEG)"
    )


def _read(opened: Image.Image, max_side: int | None) -> Photo:
    width, height = opened.size
    if max_side:
        # A JPEG decodes several times faster at a fraction of its size.
        scale = max_side / max(width, height)
        opened.draft(None, (math.ceil(width * scale), math.ceil(height * scale)))
    if width * height > MAX_JPEG_PIXELS or opened.width * opened.height > MAX_PIXELS:
        raise _too_large()
    with _one_large_picture if width * height > LARGE_PIXELS else nullcontext():
        return _decoded(opened, width, height, max_side)


def _decoded(opened: Image.Image, width: int, height: int, max_side: int | None) -> Photo:
    orientation, position, taken_at = None, None, None
    with suppress(Exception):  # Browsers, too, show a photo whose EXIF is damaged.
        position = _position(opened.getexif())
        taken_at = _taken_at(opened.getexif())
    opened.load()  # This turns a TIFF upright, and drops its orientation.
    with suppress(Exception):
        orientation = TO_UPRIGHT.get(opened.getexif().get(ExifTags.Base.Orientation))
    is_plain = (
        opened.format == "JPEG"
        and opened.mode in ("RGB", "L")
        and not {"exif", "icc_profile", "xmp"} & opened.info.keys()
    )
    # Not `exif_transpose`: it writes the EXIF out again, and fails on tags that it only read.
    upright = opened if orientation is None else opened.transpose(orientation)
    if (upright.width > upright.height) != (width > height):
        width, height = height, width
    picture = _to_srgb(upright)
    if max_side:
        picture.thumbnail((max_side, max_side), Image.Resampling.BICUBIC)
    picture.info.clear()
    return Photo(picture, (width, height), opened.format or "", is_plain, position, taken_at)


def _to_srgb(picture: Image.Image) -> Image.Image:
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith("I") or picture.mode == "F":
        picture = _to_eight_bits(picture)
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA")).convert("RGB")
    if profile:
        try:
            converted = ImageCms.profileToProfile(
                picture, io.BytesIO(profile), SRGB, outputMode="RGB"
            )
            return converted or picture
        except ImageCms.PyCMSError:
            pass  # Browsers, too, ignore a profile that does not fit the pixels.
    return picture.convert("RGB")


def _to_eight_bits(picture: Image.Image) -> Image.Image:
    """Pillow would clip deep grey values to white. Sensors often fill only 10 to 14 bits."""
    values = np.nan_to_num(np.asarray(picture, dtype=np.float32), posinf=0).clip(min=0)
    peak = float(values.max())
    white = next((top for top in (1, 255, 1023, 4095, 16383, 65535) if peak <= top), peak)
    return Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))


def _position(exif: Image.Exif) -> tuple[float, float] | None:
    gps, tags = exif.get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPS

    def degrees(value_tag: int, side_tag: int, negative_side: str) -> float:
        angle = sum(float(part) / 60**place for place, part in enumerate(gps[value_tag]))
        return -angle if str(gps.get(side_tag, "")).upper().startswith(negative_side) else angle

    try:
        latitude = degrees(tags.GPSLatitude, tags.GPSLatitudeRef, "S")
        longitude = degrees(tags.GPSLongitude, tags.GPSLongitudeRef, "W")
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    # Cameras without a fix write zeros.
    is_real = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
    return (latitude, longitude) if is_real else None


def _taken_at(exif: Image.Exif) -> datetime | None:
    """The camera's clock, read as UTC unless the file states its offset."""
    details = exif.get_ifd(ExifTags.IFD.Exif)
    try:
        clock = details[ExifTags.Base.DateTimeOriginal].strip("\0 ")
        offset = details.get(ExifTags.Base.OffsetTimeOriginal, "").strip("\0 :") or "+00:00"
        return datetime.strptime(clock + offset, "%Y:%m:%d %H:%M:%S%z").astimezone(UTC)
    except (KeyError, AttributeError, TypeError, ValueError, OverflowError):
        return None
