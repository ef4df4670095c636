"""Bytes to text: a file's content, and the names in a zip."""

import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from core import limits
from core.errors import InputError

SAMPLE_BYTES = 8 * limits.MEGABYTE
# Hardly anything saves these, and a short Western text is easily taken for one of them.
LOOKALIKES = (
    "iso8859-3", "iso8859-4", "iso8859-10", "iso8859-14", "iso8859-16",
    "mac-iceland", "mac-turkish",
)  # fmt: skip
# A few accents fit several encodings about equally well, and then the commonest should win.
PRIORS: dict[str | None, float] = {"Windows-1252": 0.015}
# Lines of ASCII say nothing of the encoding, and many of them drown out those that do.
PLAIN_LINE = re.compile(rb"(?<=[\r\n])[\t -~]*+[\r\n]")
ZIP_UTF8_FLAG = 0x800
# Unflagged names are UTF-8 from a Mac or Linux, and in the OEM code page from Windows.
ZIP_ENCODINGS = ("utf-8", "cp437", "cp850", "cp852", "cp866", "cp932", "cp949", "gb18030")
SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}


@contextmanager
def open_text(file: IO[bytes]) -> Iterator[IO[str]]:
    """A file's text, with its line endings as they are."""
    file.seek(0)
    encoding = _encoding_of(file.read(SAMPLE_BYTES))
    if encoding is None:
        raise InputError("The file is not text.")
    file.seek(0)
    # What follows a sample of ASCII need not be ASCII.
    text = io.TextIOWrapper(file, "utf-8" if encoding == "ascii" else encoding, newline="")
    try:
        yield text
    except UnicodeDecodeError:
        raise InputError("The file mixes text encodings. Save it as UTF-8.") from None
    finally:
        if not file.closed:
            text.detach()  # The caller owns the file.


def _encoding_of(sample: bytes) -> str | None:
    import chardet

    era = chardet.EncodingEra
    guesses = chardet.detect_all(
        PLAIN_LINE.sub(b"", sample),
        ignore_threshold=True,
        max_bytes=SAMPLE_BYTES,
        encoding_era=era.MODERN_WEB | era.LEGACY_ISO | era.LEGACY_MAC,
        exclude_encodings=LOOKALIKES,
    )
    return max(guesses, key=lambda g: g["confidence"] + PRIORS.get(g["encoding"], 0))["encoding"]


def zip_members(package: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
    """Each file with the name that its maker saw, without folders and system files."""
    import chardet

    raw = {
        info: info.filename.encode("cp437")
        for info in package.infolist()
        if not info.flag_bits & ZIP_UTF8_FLAG and not info.filename.isascii()
    }
    encoding = chardet.detect(
        b"\n".join(raw.values()), include_encodings=ZIP_ENCODINGS, no_match_encoding="cp437"
    )["encoding"]
    members = []
    for info in package.infolist():
        name = raw[info].decode(encoding or "cp437", "replace") if info in raw else info.filename
        name = unicodedata.normalize("NFC", name).replace("\\", "/")
        if not name.endswith("/") and not is_system_file(name):
            members.append((name, info))
    return members


def is_system_file(path: str) -> bool:
    """Whether it is hidden, or one that an operating system leaves among people's files."""
    return any(
        (part.startswith(".") and part not in (".", "..")) or part.lower() in SYSTEM_FILES
        for part in path.split("/")
    )
