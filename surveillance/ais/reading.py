"""Open an AIS file, packed or not, and hand it to the reader for its format."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from core import limits
from core.errors import InputError
from core.tables import open_text
from surveillance.ais.nmea import SENTENCE, NmeaReader
from surveillance.ais.recording import Recording
from surveillance.ais.tables import read_rows

LONGEST_LINE = 4096


def read_ais(
    file: IO[bytes],
    recording: Recording | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Recording:
    """Bad lines are counted, but a file without one good line is an error."""
    recording = recording or Recording()
    try:
        with _unpacked(io.BufferedReader(_Watched(file, progress), 2**20)) as content:
            # Without the zero bytes, this also finds the sentences of a UTF-16 file.
            if SENTENCE.search(content.read(2**16).replace(b"\0", b"").decode("latin-1")):
                with open_text(content) as text:
                    # Noise on a receiver's line spoils one sentence, not the log.
                    cast(io.TextIOWrapper, text).reconfigure(errors="replace")
                    NmeaReader(recording).read(iter(lambda: text.readline(LONGEST_LINE), ""))
            else:
                read_rows(content, recording)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError):
        raise InputError("The AIS archive is damaged, or packed in an unusual way.") from None
    if recording.counts.total() == recording.counts["bad_lines"] and not recording.vessels:
        raise InputError(recording.why_empty())
    return recording


@contextmanager
def _unpacked(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """NOAA and the Danish authority publish each day as a zip with one table in it."""
    magic = file.read(2)
    file.seek(0)
    if magic == b"\x1f\x8b":
        with gzip.open(file) as content:
            yield io.BufferedReader(_Watched(cast(IO[bytes], content)), 2**20)
    elif magic == b"PK" and (member := _packed_member(archive := zipfile.ZipFile(file))):
        limits.check_size("The unpacked AIS file", member.file_size, limits.ARCHIVE_BYTES)
        with archive.open(member) as content:
            yield content
    else:
        file.seek(0)
        yield file


def _packed_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo | None:
    """None for a workbook, which is a zip too."""
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        return None
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if len(members) != 1 or members[0].flag_bits & 1:
        raise InputError("An AIS archive must hold one file, without a password.")
    return members[0]


class _Watched(io.RawIOBase):
    """A file that reports how far it has been read, in megabytes, and ends at the size limit."""

    def __init__(
        self, file: IO[bytes], progress: Callable[[int, int], object] | None = None
    ) -> None:
        self._file, self._progress = file, progress
        self._size = file.seek(0, io.SEEK_END) if progress else 0
        file.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        limits.check_size("The unpacked AIS file", self._file.tell(), limits.ARCHIVE_BYTES)
        if self._progress:
            self._progress(self._file.tell() // limits.MEGABYTE, self._size // limits.MEGABYTE)
        return len(data)
