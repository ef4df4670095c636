"""All outbound HTTP. It goes only to addresses that the operator set, never to a user's."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx
from django.conf import settings

from core import limits
from core.errors import InputError, RetryLater
from core.version import version

TIMEOUT_SECONDS = 20
REPLY_BYTES = 50 * limits.MEGABYTE


def require_online() -> None:
    if settings.OFFLINE:
        raise InputError(
            "Fetching is off, because SHIPSIGHT_OFFLINE is set. "
            "Use import_articles and import_images instead."
        )


def user_agent() -> str:
    """Wikimedia asks each client for its name and a way to reach whoever runs it."""
    contact = settings.CONTACT or settings.PUBLIC_URL or "self-hosted"
    return f"Shipsight/{version()} (ship photo catalogue; {contact})"


def origin(url: str | httpx.URL) -> str:
    parsed = httpx.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"


class Transport(httpx.BaseTransport):
    """Reaches only the given origins, and turns an outage into `RetryLater`."""

    def __init__(self, *urls: str) -> None:
        require_online()
        self.origins: Collection[str] = {origin(url) for url in urls}
        first = httpx.URL(urls[0])
        proxy = None if proxy_bypass(first.host) else getproxies().get(first.scheme)
        self._network = httpx.HTTPTransport(proxy=proxy)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.host
        if origin(request.url) not in self.origins:
            raise InputError(f"Shipsight does not fetch from {origin(request.url)}.")
        with outages(host):
            response = self._network.handle_request(request)
        if response.status_code == 429 or response.status_code >= 500:
            response.close()
            wait = response.headers.get("Retry-After", "")
            raise RetryLater(
                f"{host} answered {response.status_code} {response.reason_phrase}.",
                int(wait) if wait.isdecimal() else 0,
            )
        return response

    def close(self) -> None:
        self._network.close()


def client(*urls: str) -> httpx.Client:
    return httpx.Client(
        transport=Transport(*urls),
        headers={"User-Agent": user_agent()},
        timeout=TIMEOUT_SECONDS,
        follow_redirects=True,
    )


def download(http: httpx.Client, url: str, params: dict[str, Any] | None = None) -> bytes:
    host = httpx.URL(url).host
    body = bytearray()
    with outages(host), http.stream("GET", url, params=params) as response:
        if not response.is_success:
            raise InputError(f"{host} answered {response.status_code} {response.reason_phrase}.")
        for chunk in response.iter_bytes():
            body += chunk
            limits.check_size(f"The reply from {host}", len(body), REPLY_BYTES)
    return bytes(body)


def mediawiki_reply(host: str, body: bytes) -> dict[str, Any]:
    """MediaWiki reports errors, passing ones too, in a body with status 200."""
    try:
        reply = json.loads(body)
    except ValueError:
        raise RetryLater(f"{host} did not answer with JSON.") from None
    if error := reply.get("error"):
        code = error.get("code", "")
        message = f"{host} answered: {error.get('info', code)}"
        if code in ("maxlag", "ratelimited", "readonly") or code.startswith(("internal", "cirrus")):
            raise RetryLater(message)
        raise InputError(message)
    return reply


@contextmanager
def outages(host: str) -> Iterator[None]:
    try:
        yield
    except httpx.RequestError as error:
        raise RetryLater(f"{host} cannot be reached ({error or 'timed out'}).") from error
