"""Find photos of a type on Wikimedia Commons, with their author and licence."""

import re
from functools import partial
from typing import Any, TypedDict
from urllib.parse import urljoin

import httpx
from django.conf import settings

from core import outbound
from kb.images.store import Details
from kb.importing.sources import ImportEntry
from kb.models import ShipType
from kb.wikimedia.markup import visible_text

WIDTH = 1280  # One of the widths that Commons keeps ready.
MOST_A_REPLY = 50
CREDIT_CHARACTERS = 1000


class CommonsPhoto(TypedDict):
    """A search hit, as JSON, so that a job can keep it while it waits."""

    name: str
    url: str
    caption: str
    source: str
    author: str
    licence: str


class CommonsSearch(TypedDict):
    """How far the search for one type has got."""

    photos: list[CommonsPhoto]  # Found, and not yet downloaded.
    wanted: int  # How many more to find.
    continuation: dict[str, Any] | None  # None after the last page.


def client() -> httpx.Client:
    return outbound.client(settings.COMMONS_API, *settings.COMMONS_FILES)


def next_page(http: httpx.Client, ship_type: ShipType, search: CommonsSearch) -> CommonsSearch:
    """The search after one more request, with the next best matches that state a licence."""
    params = {
        "action": "query",
        "format": "json",
        "generator": "search",
        "gsrsearch": _query(ship_type),
        "gsrnamespace": 6,
        "gsrlimit": min(2 * search["wanted"], MOST_A_REPLY),
        "prop": "imageinfo",
        "iiprop": "url|extmetadata",
        "iiurlwidth": WIDTH,
        "iiextmetadatafilter": "Artist|LicenseShortName|ImageDescription",
    }
    body = outbound.download(http, settings.COMMONS_API, params | (search["continuation"] or {}))
    reply = outbound.mediawiki_reply(httpx.URL(settings.COMMONS_API).host, body)
    pages = sorted(reply.get("query", {}).get("pages", {}).values(), key=_rank)
    photos = list(filter(None, (_photo(ship_type, page) for page in pages)))[: search["wanted"]]
    wanted = search["wanted"] - len(photos)
    continuation = reply.get("continue") if pages and wanted else None
    return CommonsSearch(photos=photos, wanted=wanted, continuation=continuation)


def entry(http: httpx.Client, photo: CommonsPhoto) -> ImportEntry:
    """An entry that downloads the photo when it is read.

    It carries no tag: a search hit is too often wrong to count as somebody's vote.
    """
    details = Details(
        caption=photo["caption"],
        source=photo["source"],
        author=photo["author"],
        licence=photo["licence"],
    )
    return ImportEntry(photo["name"], partial(outbound.download, http, photo["url"]), details)


def _query(ship_type: ShipType) -> str:
    """A bare `Corvette` or `Junk` would find cars and rubbish."""
    label = ship_type.label.replace('"', "")
    vessel = re.search(r"ship|boat|vessel", f"{label} {ship_type.definition} ship".lower())
    hint = "" if not vessel or vessel[0] in label.lower() else vessel[0]
    return f'"{label}" {hint} filemime:image/jpeg'


def _rank(page: dict[str, Any]) -> int:
    return page.get("index", 0)


def _photo(ship_type: ShipType, page: dict[str, Any]) -> CommonsPhoto | None:
    info = (page.get("imageinfo") or [{}])[0]
    stated = {
        name: visible_text(str(field["value"]))[:CREDIT_CHARACTERS]
        for name, field in (info.get("extmetadata") or {}).items()
    }
    url = info.get("thumburl") or info.get("url")
    if not (url and stated.get("LicenseShortName")):
        return None
    return CommonsPhoto(
        name=f"commons/{ship_type.slug}/{page['title'].removeprefix('File:')}",
        url=urljoin(settings.COMMONS_API, url),  # A mirror may leave out the scheme or the host.
        caption=stated.get("ImageDescription", ""),
        source=info.get("descriptionurl", ""),
        author=stated.get("Artist", ""),
        licence=stated["LicenseShortName"],
    )
