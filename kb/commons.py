"""Find photos of a type on Wikimedia Commons, with their author and licence."""

import html
import re
from functools import partial
from typing import Any

import httpx
import nh3
from django.conf import settings

from core import outbound
from kb.images import Details
from kb.models import ShipType
from kb.sources import Entry

FILE_HOST = "https://upload.wikimedia.org"
WIDTH = 1280  # One of the widths that Commons keeps ready.
MOST_A_REPLY = 50
CREDIT_CHARACTERS = 1000


def client() -> httpx.Client:
    return outbound.client(settings.COMMONS_API, FILE_HOST)


def find_photos(http: httpx.Client, ship_type: ShipType, count: int) -> list[Entry]:
    """The best matches that state a licence. Each is downloaded when it is read.

    They carry no tag: a search hit is too often wrong to count as somebody's vote.
    """
    params = {
        "action": "query",
        "format": "json",
        "generator": "search",
        "gsrsearch": _query(ship_type),
        "gsrnamespace": 6,
        "gsrlimit": min(2 * count, MOST_A_REPLY),
        "prop": "imageinfo",
        "iiprop": "url|extmetadata",
        "iiurlwidth": WIDTH,
        "iiextmetadatafilter": "Artist|LicenseShortName|ImageDescription",
    }
    host = httpx.URL(settings.COMMONS_API).host
    entries: list[Entry] = []
    more: dict[str, Any] | None = {}
    while more is not None and len(entries) < count:
        reply = outbound.mediawiki_reply(
            host, outbound.download(http, settings.COMMONS_API, params | more)
        )
        pages = sorted(reply.get("query", {}).get("pages", {}).values(), key=_rank)
        entries += filter(None, (_entry(http, ship_type, page) for page in pages))
        more = reply.get("continue") if pages else None
    return entries[:count]


def _query(ship_type: ShipType) -> str:
    """A bare `Corvette` or `Junk` would find cars and rubbish."""
    label = ship_type.label.replace('"', "")
    vessel = re.search(r"ship|boat|vessel", f"{label} {ship_type.definition} ship".lower())
    hint = "" if not vessel or vessel[0] in label.lower() else vessel[0]
    return f'"{label}" {hint} filemime:image/jpeg'


def _rank(page: dict[str, Any]) -> int:
    return page.get("index", 0)


def _entry(http: httpx.Client, ship_type: ShipType, page: dict[str, Any]) -> Entry | None:
    info = (page.get("imageinfo") or [{}])[0]
    stated = {
        name: _plain(field["value"]) for name, field in (info.get("extmetadata") or {}).items()
    }
    url = info.get("thumburl") or info.get("url")
    if not (url and stated.get("LicenseShortName")):
        return None
    details = Details(
        caption=stated.get("ImageDescription", ""),
        source=info.get("descriptionurl", ""),
        author=stated.get("Artist", ""),
        licence=stated["LicenseShortName"],
    )
    name = f"commons/{ship_type.slug}/{page['title'].removeprefix('File:')}"
    return Entry(name, partial(outbound.download, http, url), details)


def _plain(markup: object) -> str:
    text = html.unescape(nh3.clean(str(markup), tags=set()))
    return " ".join(text.split())[:CREDIT_CHARACTERS]
