"""Input past the limits, sent to a real server that has too little memory to expand it."""

import gzip
import http.client
import io
import struct
import sys
import tarfile
import zipfile
import zlib

import openpyxl
import psutil
import pytest

from core.limits import GIGABYTE, MEGABYTE
from tests.system.steps import ended
from tools.harness.installation import MANAGE, Installation

CAPPED = ("sh", "-c", f'ulimit -d {GIGABYTE // 1024} && exec "$@"', "sh", *MANAGE)
ZEROS = bytes(MEGABYTE)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home, no_encoder = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("no-encoder")
    settings = {"SHIPSIGHT_ENCODER": str(no_encoder), "OPENBLAS_NUM_THREADS": "1"}
    with Installation(home, CAPPED, **settings) as site:
        server = psutil.Process(site.serve(ready="/login/").pid)
        site.api = site.client(site.token())
        children = server.children()
        yield site
        assert server.children() == children, "a process died and was replaced"
        assert "MemoryError" not in site.log.read_text()


def deflated(head, megabytes):
    """A raw Deflate stream of `head` and then zeros, made without compressing them all."""
    packer = zlib.compressobj(wbits=-15)
    start, block = (
        packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (head, ZEROS)
    )
    return start + block * megabytes + packer.flush()


def pixel_bomb():
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 20_000, 20_000, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"\x78\x9c" + deflated(b"", 1600))


def zip_of(name, stream, method, size, copies=1):
    """A zip whose entries hold a ready stream and claim to unpack to `size`."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as package:
        for number in range(copies):
            package.writestr(f"{number}/{name}", stream)
            package.filelist[-1].compress_type, package.filelist[-1].file_size = method, size
    return file.getvalue()


def zip_bomb(copies):
    return zip_of("a.jpg", deflated(b"", 2048), zipfile.ZIP_DEFLATED, 2 * GIGABYTE, copies)


def tar_with_a_huge_name():
    entry = tarfile.TarInfo("name")
    entry.type, entry.size = tarfile.GNUTYPE_LONGNAME, 2 * GIGABYTE
    return gzip.compress(entry.tobuf(tarfile.GNU_FORMAT)) + gzip.compress(ZEROS) * 2049


def workbook_with_a_far_cell():
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"], workbook.active["XFD1048576"] = "image", "stray"
    workbook.save(file)
    return file.getvalue()


def ods_with_a_far_cell():
    cell = '<table:table-cell office:value-type="string"><text:p>image</text:p></table:table-cell>'
    gap = '<table:table-cell table:number-columns-repeated="{}"/>'.format
    rows = (
        f"<table:table-row>{cell}</table:table-row>"
        f'<table:table-row table:number-rows-repeated="1000000">{gap(90)}</table:table-row>'
        f"<table:table-row>{gap(89)}{cell}</table:table-row>"
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        package.writestr("content.xml", f'<table:table table:name="Photos">{rows}</table:table>')
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("pixels.png", pixel_bomb, "120 million pixels"),
        ("one.zip", lambda: zip_bomb(1), "limit of 200 MB"),
        ("many.zip", lambda: zip_bomb(33), "limit of 64 GB"),
        ("lying.zip", lambda: zip_of("a.jpg", deflated(b"", 2048), 8, 100), "cannot be read"),
        ("bzip2.zip", lambda: zip_of("a.jpg", b"BZh9", zipfile.ZIP_BZIP2, 100), "Deflate"),
        ("name.tar.gz", tar_with_a_huge_name, "limit of 1 MB"),
        ("manifest.xlsx", workbook_with_a_far_cell, "row 1,048,576 and column 16,384"),
        ("manifest.ods", ods_with_a_far_cell, "row 1,000,002 and column 90"),
        ("manifest.xlsx", lambda: zip_bomb(1), "limit of 256 MB"),
        ("manifest.csv", lambda: b"image\n" + b"x" * 2_000_000, "1,000,000 characters"),
    ],
)
def test_an_upload_that_would_expand_is_refused_with_its_limit(site, name, make, cause):
    reply = site.api.post("imports/", files={"file": (name, make())})
    job = ended(site.api, f"jobs/{reply.json()['id']}/", seconds=30)
    assert cause in job["error"] + str(job["result"])


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("images/", lambda: {"files": {"image": pixel_bomb()}}, 400, "million pixels"),
        ("search/", lambda: {"json": {"text": "ship " * 5000}}, 400, "20000 characters"),
        ("search/", lambda: {"json": {"text": "ship " * 600_000}}, 413, "too much text"),
        ("types/", lambda: {"data": {"label": "ship " * 600_000}}, 413, "too much text"),
    ],
)
def test_an_oversized_request_is_refused_with_its_limit(site, path, body, status, cause):
    reply = site.api.post(path, **body())
    assert reply.status_code == status and cause in reply.json()["detail"]


@pytest.mark.parametrize(
    ("path", "status"),
    [("/login/", 413), ("/search/", 413), ("/api/v1/docs/", 413), ("/api/v1/imports/", 401)],
)
def test_a_strangers_huge_body_is_refused_before_it_is_sent(site, path, status):
    headers = {
        "Content-Length": str(3 * GIGABYTE),
        "Content-Type": "multipart/form-data; boundary=x",
        "Cookie": f"csrftoken={'a' * 32}",  # With it, the CSRF check goes on to read the body.
    }
    connection = http.client.HTTPConnection(site.url.removeprefix("http://"), timeout=30)
    connection.request("POST", path, headers=headers)
    assert connection.getresponse().status == status
    connection.close()
