import io
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms
from PIL.TiffImagePlugin import IFDRational

from tests.pictures import encoded, picture
from vision.decoding.decode import BadPicture, decode, read_photo
from vision.decoding.perceptual_hash import perceptual_hash

UPRIGHT = picture()
T = Image.Transpose
# How a camera stores the pixels for each value of the orientation tag.
STORED_AS = {
    2: T.FLIP_LEFT_RIGHT, 3: T.ROTATE_180, 4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE, 6: T.ROTATE_90, 7: T.TRANSVERSE, 8: T.ROTATE_270,
}  # fmt: skip


def difference(first, second):
    assert (first.size, first.mode) == (second.size, second.mode)
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        ("JPEG", "RGB"), ("JPEG", "CMYK"), ("PNG", "RGBA"), ("WEBP", "RGB"),
        ("TIFF", "RGB"), ("TIFF", "CMYK"), ("HEIF", "RGB"), ("BMP", "RGB"),
    ],
)  # fmt: skip
def test_every_format_gives_the_same_picture(format, mode):
    assert difference(decode(encoded(UPRIGHT.convert(mode), format)), UPRIGHT) < 6


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_orientation_comes_out_upright(format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = UPRIGHT.transpose(STORED_AS[orientation])
    photo = read_photo(encoded(stored, format, exif=exif.tobytes()))
    assert difference(photo.picture, UPRIGHT) < 6
    assert photo.size == UPRIGHT.size and not photo.is_plain


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_grey_is_scaled_and_not_clipped(format, white):
    grey = UPRIGHT.convert("L")
    deep = Image.fromarray((np.asarray(grey) / 255 * white).astype(np.uint16))
    assert difference(decode(encoded(deep, format)), grey.convert("RGB")) < 1


def test_what_is_transparent_is_white():
    clear = Image.new("RGBA", (8, 8), (0, 0, 0, 0))
    assert decode(encoded(clear, "PNG")).getpixel((0, 0)) == (255, 255, 255)


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    lab = ImageCms.createProfile("LAB")
    in_lab = ImageCms.profileToProfile(
        UPRIGHT, ImageCms.createProfile("sRGB"), lab, outputMode="LAB"
    )
    assert difference(decode(encoded(in_lab, "TIFF")), UPRIGHT) < 3
    assert difference(decode(encoded(UPRIGHT, "PNG", icc_profile=b"nonsense")), UPRIGHT) == 0


def test_position_and_time_come_from_exif():
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (33.0, 30.0, 0.0), 3: "W", 4: (70.0, 15.0, 0.0)}
    exif[ExifTags.IFD.Exif] = {0x9003: "2024:05:06 07:08:09", 0x9011: "-04:00"}
    photo = read_photo(encoded(UPRIGHT, exif=exif))
    assert photo.position == (-33.5, -70.25)
    assert photo.taken_at == datetime(2024, 5, 6, 11, 8, 9, tzinfo=UTC)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("side", [11_000, 20_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    header = bytearray(encoded(UPRIGHT, "BMP"))
    header[18:26] = side.to_bytes(4, "little") * 2
    with pytest.raises(BadPicture, match="million pixels"):
        decode(bytes(header))


FILES = [encoded(UPRIGHT, format) for format in ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "HEIF")]


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(FILES), st.integers(0, 400), st.binary(max_size=4), st.booleans())
def test_a_damaged_file_is_a_picture_or_a_clear_refusal(file, place, damage, is_cut):
    damaged = file[:place] + damage + (b"" if is_cut else file[place + len(damage) :])
    try:
        assert decode(io.BytesIO(damaged), max_side=50).mode == "RGB"
    except BadPicture as refusal:
        assert "picture" in str(refusal)


def test_a_smaller_copy_has_nearly_the_same_hash_and_another_photo_has_not():
    def distance(first, second):
        return ((perceptual_hash(first) ^ perceptual_hash(second)) % 2**64).bit_count()

    large = picture(size=(600, 400))
    assert distance(large, decode(encoded(large, quality=60), max_side=200)) <= 8
    assert distance(large, picture(1)) > 16


def test_a_phones_200_million_pixels_are_read():
    photo = read_photo(encoded(Image.new("L", (16_320, 12_240), 90)), max_side=1600)
    assert (photo.size, photo.picture.size) == ((16_320, 12_240), (1600, 1200))


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.tuples(st.integers(6, 250), st.integers(0, 255)), min_size=1, max_size=4))
def test_damaged_exif_does_not_cost_the_photo(damage):
    exif = Image.Exif()
    exif.update({0x010F: "Maker", 0x0112: 6, 0x011A: 72.0})
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (33.0, 30.0, 0.0), 3: "W", 4: (70.0, 15.0, 0.0)}
    exif[ExifTags.IFD.Exif] = {0x9003: "2024:05:06 07:08:09", 0x9011: "-04:00"}
    block = bytearray(exif.tobytes())
    for place, value in damage:
        block[place % len(block)] = value
    assert sorted(decode(encoded(UPRIGHT, exif=bytes(block))).size) == [64, 96]


FIX = {1: "N", 2: (55.0, 30.0, 0.0), 3: "E", 4: (8.0, 15.0, 0.0)}
GPS_TIME = {7: (22.0, 0.0, 5.0), 29: "2024:04:30"}
UNKNOWN = IFDRational(0, 0)


def with_exif(gps, details=None):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = gps
    exif[ExifTags.IFD.Exif] = {0x9003: "2024:05:01 08:00:00"} | (details or {})
    return read_photo(encoded(UPRIGHT, exif=exif))


@pytest.mark.parametrize(
    ("gps", "position"),
    [
        ({2: (55.0, 30.12, UNKNOWN), 4: (8.25, UNKNOWN, UNKNOWN)}, pytest.approx((55.502, 8.25))),
        ({2: (UNKNOWN,) * 3}, None),
        ({9: "A"}, (55.5, 8.25)),
        ({9: "V"}, None),
    ],
)
def test_a_position_needs_a_fix_but_not_its_seconds(gps, position):
    assert with_exif(FIX | gps).position == position


@pytest.mark.parametrize(
    ("gps", "details", "time"),
    [
        (GPS_TIME, {}, "2024-04-30 22:00:05"),
        (GPS_TIME, {0x9011: "   :  "}, "2024-04-30 22:00:05"),
        (GPS_TIME, {0x9011: "+10:00"}, "2024-04-30 22:00:00"),
        (GPS_TIME | {9: "V"}, {}, "2024-05-01 08:00:00"),
        (GPS_TIME | {29: "1970:01:01"}, {}, "2024-05-01 08:00:00"),
    ],
)
def test_gps_time_goes_before_a_clock_of_unknown_zone(gps, details, time):
    assert with_exif(FIX | gps, details).taken_at == datetime.fromisoformat(f"{time}Z")


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_may_lack_its_end_but_not_much_of_its_picture(mode, progressive):
    file = encoded(picture(size=(640, 480)).convert(mode), progressive=progressive)
    assert difference(decode(file[:-2]), decode(file)) == 0
    if not progressive:
        assert difference(decode(file[:-40]), decode(file)) < 1
    for share in (0.2, 0.5):
        with pytest.raises(BadPicture, match="truncated"):
            decode(file[: int(len(file) * share)])


def test_a_grey_picture_without_its_end_is_not_taken_for_a_cut_one():
    grey = Image.new("RGB", (200, 200), (128, 128, 128))
    assert difference(decode(encoded(grey)[:-2]), grey) == 0


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "I;16"])
def test_a_picture_converted_in_tiles_has_no_seams(mode, monkeypatch):
    source = picture(size=(601, 403))
    file = encoded(source.convert("L" if mode == "I;16" else mode).convert(mode), "PNG")
    whole = decode(file)
    whole.thumbnail((100, 100))
    monkeypatch.setattr("vision.decoding.srgb.TILE_SIDE", 50)
    assert difference(decode(file, max_side=100), whole) < 1


DECODE_FOUR_AT_ONCE = """
import sys, psutil, threading, time
from vision.decoding.decode import decode
data, process = sys.stdin.buffer.read(), psutil.Process()
peak = before = process.memory_info().rss
threads = [threading.Thread(target=decode, args=(data, 400)) for _ in range(4)]
for thread in threads:
    thread.start()
while any(thread.is_alive() for thread in threads):
    peak = max(peak, process.memory_info().rss)
    time.sleep(0.002)
print(peak - before)
"""


def test_four_large_pictures_at_once_take_little_more_memory_than_the_pixels_of_one():
    file = encoded(Image.new("RGBA", (7000, 5000), "navy"), "PNG", compress_level=1)
    command = [sys.executable, "-c", DECODE_FOUR_AT_ONCE]
    done = subprocess.run(command, input=file, capture_output=True, check=True)
    assert not done.stderr
    assert int(done.stdout) < 2.2 * 7000 * 5000 * 4
