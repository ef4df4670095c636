"""Fetch a type's article through Wikipedia-API."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import httpx
import wikipediaapi
from django.conf import settings

from core import outbound
from core.errors import InputError
from kb.cleaning import clean_article

# How Wikipedia names the vessel where the bare word has several meanings.
QUALIFIERS = ("ship", "boat")


class NoArticle(Exception):
    """Wikipedia answered, but has no prose under this title."""


@dataclass(frozen=True)
class Fetched:
    title: str
    text: str
    url: str
    revision: int | None


class _ToConfiguredApi(outbound.Transport):
    """Wikipedia-API has no option for its address, and trips over MediaWiki's error bodies."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = httpx.URL(settings.WIKIPEDIA_API).copy_with(query=request.url.query)
        request.url, request.headers["Host"] = url, url.netloc.decode()
        response = super().handle_request(request)
        if response.status_code != 200:
            response.close()
            raise InputError(
                f"{url.host} answered {response.status_code} {response.reason_phrase}."
            )
        with outbound.outages(url.host):
            body = response.read()
        if "pages" not in outbound.mediawiki_reply(url.host, body).get("query", {}):
            raise NoArticle("is not a title of this wiki")
        return response


class Wikipedia:
    def __init__(self) -> None:
        self._wiki = wikipediaapi.Wikipedia(
            user_agent=outbound.user_agent(),
            transport=_ToConfiguredApi(settings.WIKIPEDIA_API),
            timeout=outbound.TIMEOUT_SECONDS,
            max_retries=0,  # It would sleep for as long as a server asks; the job waits instead.
            # One reply then holds the text, its revision and any disambiguation mark.
            extra_api_params={
                "prop": "extracts|info|pageprops",
                "ppprop": "disambiguation",
                "explaintext": 1,
                "exsectionformat": "wiki",
            },
        )

    def fetch(self, title: str) -> Fetched:
        """The article under a title, through redirects and past a disambiguation page."""
        for candidate in _candidates(title):
            facts = self._facts(candidate)
            if candidate == title and "extract" not in facts:
                raise NoArticle("does not exist")
            if "extract" not in facts or "disambiguation" in facts.get("pageprops", {}):
                continue
            if not (text := clean_article(facts["extract"])):
                raise NoArticle("has no prose")
            return Fetched(facts["title"], text, facts.get("fullurl", ""), facts.get("lastrevid"))
        raise NoArticle("is a disambiguation page; give the type a more exact title")

    def _facts(self, title: str) -> dict[str, Any]:
        page = self._wiki.page(title)
        if not page.exists():
            return {}
        names = ("title", "extract", "pageprops", "fullurl", "lastrevid")
        facts = {name: getattr(page, name, None) for name in names}
        return {name: value for name, value in facts.items() if value is not None}


def _candidates(title: str) -> Iterator[str]:
    yield title
    yield from (f"{title} ({qualifier})" for qualifier in QUALIFIERS)
