"""The files inside an AIS upload, which may be compressed, a zip or a tar."""

import bz2
import copy
import gzip
import io
import lzma
import shutil
import struct
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from django.conf import settings

from core import limits
from core.errors import InputError
from core.tables import zip_members
from kb.importing.archives import Member, archive_members

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\x50\x2a\x4d\x18": zstd.open,  # A skippable frame, with which pzstd starts.
    b"\xfd7zXZ": lzma.open,
    b"BZh": bz2.open,
}
DAMAGE = (
    zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstd.ZstdError,
    struct.error, EOFError, NotImplementedError,
)  # fmt: skip
WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
ZIP_PASSWORD_FLAG = 1
ZIP_ZSTANDARD = 93  # zipfile names it from Python 3.14.
TAR_MAGIC, TAR_MAGIC_AT = (b"ustar\0", b"ustar  \0"), 257
MOST_LAYERS = 4  # As in a compressed tar of zips of compressed files.


class TooLarge(InputError):
    """The upload as a whole is past the limit, so reading cannot go on with its next file."""


class Unpacker:
    """Calls `progress` with the megabytes read and their total, at each megabyte of content."""

    def __init__(self, file: IO[bytes], progress: Callable[[int, int], object]) -> None:
        self._file, self._progress = file, progress
        self._size = file.seek(0, io.SEEK_END)
        self._entries = self._bytes_before = self._position = 0

    def files(self) -> Iterator[tuple[str, IO[bytes]]]:
        """Each file's path and content, open until the next. Only an archive gives paths."""
        self._entries = self._bytes_before = 0
        return self._unpack("", self._file, 0)

    def _unpack(self, path: str, file: IO[bytes], layers: int) -> Iterator[tuple[str, IO[bytes]]]:
        if layers > MOST_LAYERS:
            raise InputError(f"The AIS archive is packed more than {MOST_LAYERS} times over.")
        file.seek(0)
        magic = file.read(512)
        file.seek(0)
        if opener := next((o for m, o in DECOMPRESSORS.items() if magic.startswith(m)), None):
            with opener(file) as content:
                yield from self._unpack(path, content, layers + 1)
        elif magic.startswith(b"PK") and not _is_workbook(archive := zipfile.ZipFile(file)):
            for name, member in self._members(archive):
                with self._open_member(archive, member) as content:
                    yield from self._unpack(f"{path}/{name}".lstrip("/"), content, layers + 1)
        elif magic.startswith(TAR_MAGIC, TAR_MAGIC_AT):
            for name, content in self._tar_files(file):
                yield from self._unpack(f"{path}/{name}".lstrip("/"), content, layers + 1)
        else:
            file.seek(0)
            self._position = 0
            yield (
                path,
                io.BufferedReader(_PositionReporter(file, self._note_position), limits.MEGABYTE),
            )
            self._bytes_before += self._position

    def _members(self, archive: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
        members = zip_members(archive)
        self._check_listing([member.file_size for _, member in members])
        if any(member.flag_bits & ZIP_PASSWORD_FLAG for _, member in members):
            raise InputError("The AIS archive has a password. Pack it again without one.")
        return members

    @contextmanager
    def _open_member(
        self, archive: zipfile.ZipFile, member: zipfile.ZipInfo
    ) -> Iterator[IO[bytes]]:
        """zipfile bounds only Deflate: a kilobyte of bzip2 would become a gigabyte in one read."""
        if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with archive.open(member) as content:
                yield content
            return
        with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as unpacked:
            for chunk in _member_chunks(archive, member):
                unpacked.write(chunk)
                self._show_progress()
            yield unpacked

    def _tar_files(self, file: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
        """Each as a copy: readers seek back, which unpacks a compressed tar from its start."""
        with ExitStack() as opened:
            tar = io.BufferedReader(_PositionReporter(file, lambda _: self._show_progress()))
            members = archive_members(Member("The AIS archive", 0, lambda: tar), opened)
            self._check_listing([member.size for member in members])
            for member in members:
                with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as unpacked:
                    shutil.copyfileobj(member.open(), unpacked)
                    yield member.name, unpacked

    def _check_listing(self, sizes: list[int]) -> None:
        self._entries += len(sizes)
        if self._entries > limits.ARCHIVE_ENTRIES:
            raise InputError(
                f"The AIS archive has more than the limit of {limits.ARCHIVE_ENTRIES:,} entries."
            )
        self._check_size(sum(sizes))

    def _check_size(self, size: int) -> None:
        try:
            limits.check_size("The unpacked file", self._bytes_before + size, limits.ARCHIVE_BYTES)
        except InputError as error:
            raise TooLarge(str(error)) from None

    def _note_position(self, position: int) -> None:
        self._position = position
        self._check_size(position)
        self._show_progress()

    def _show_progress(self) -> None:
        self._progress(self._file.tell() // limits.MEGABYTE, self._size // limits.MEGABYTE)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Turn the decompressors' errors, which come while the content is read, into an InputError."""
    refusal = InputError("The AIS archive is damaged, or packed in an unusual way.")
    try:
        yield
    except DAMAGE:
        raise refusal from None
    except OSError as error:
        if str(error) == "Invalid data stream":  # bz2 has no error class of its own.
            raise refusal from None
        raise


def _member_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Decompress a megabyte at a time, and no more than the entry states."""
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC  # It is that of the content, which is checked here.
    left, checksum = member.file_size, 0
    with archive.open(stored) as packed, _decompressor(packed, member) as content:
        while left and (chunk := content.read(min(left, limits.MEGABYTE))):
            left, checksum = left - len(chunk), zlib.crc32(chunk, checksum)
            yield chunk
    if checksum != member.CRC:
        raise zipfile.BadZipFile("wrong checksum")


def _decompressor(packed: IO[bytes], member: zipfile.ZipInfo) -> Any:
    if member.compress_type == zipfile.ZIP_BZIP2:
        return bz2.open(packed)
    if member.compress_type == ZIP_ZSTANDARD:
        return zstd.open(packed)
    if member.compress_type != zipfile.ZIP_LZMA:
        raise NotImplementedError
    properties, window = struct.unpack("<4xBI", packed.read(9))
    options = {"lc": properties % 9, "lp": properties // 9 % 5, "pb": properties // 45}
    options |= {"id": lzma.FILTER_LZMA1, "dict_size": min(window, member.file_size)}
    return lzma.open(packed, format=lzma.FORMAT_RAW, filters=[options])


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return not WORKBOOK_PARTS.isdisjoint(archive.namelist())


class _PositionReporter(io.RawIOBase):
    """A file that tells `on_read` its position after each read."""

    def __init__(self, file: IO[bytes], on_read: Callable[[int], None]) -> None:
        self._file, self._on_read = file, on_read

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._on_read(self._file.tell())
        return len(data)
