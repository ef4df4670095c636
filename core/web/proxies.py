"""Serve behind a reverse proxy: use the public address, and explain a proxy that is set wrong."""

from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.cache import add_never_cache_headers

from core.web import refusals

# Set with the redirect to HTTPS. A plain request that brings it back is in a redirect loop.
REDIRECTED_COOKIE = "shipsight_redirected"
REDIRECTED_SECONDS = 10


class PublicAddressMiddleware:
    """Rewrites a request's host to the public one, which `build_absolute_uri` then uses."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not settings.PUBLIC_URL:
            # Only for programs. A browser's form is refused until SHIPSIGHT_URL secures cookies.
            if "HTTP_AUTHORIZATION" in request.META:
                _use_forwarded_address(request)
            return self.get_response(request)
        if refusal := _use_public_host(request):
            return refusal
        is_downgraded = settings.PUBLIC_URL.startswith("https:") and not request.is_secure()
        if is_downgraded and request.path != reverse("healthz"):
            return _require_https(request)
        response = self.get_response(request)
        if REDIRECTED_COOKIE in request.COOKIES:
            response.delete_cookie(REDIRECTED_COOKIE)
        return response


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Name SHIPSIGHT_URL if one of our own pages sent the form, from an unexpected address."""
    origin = request.headers.get("Origin", "")
    expected = f"{request.scheme}://{request.get_host()}"
    # Browsers send this header over HTTPS and to localhost only.
    is_own_page = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    if is_own_page and origin.startswith("http") and origin != expected:
        return refusals.refuse(
            request,
            403,
            f"The form was sent from {origin}, but Shipsight expects to be at {expected}. "
            f"If {origin} is your proxy, start Shipsight with SHIPSIGHT_URL={origin}.",
        )
    return refusals.stale_form(request, reason)


def _forwarded(request: HttpRequest, name: str) -> str:
    """What the outermost proxy put in an X-Forwarded header."""
    return request.META.get(f"HTTP_X_FORWARDED_{name}", "").partition(",")[0].strip()


def _use_forwarded_address(request: HttpRequest) -> None:
    if host := _forwarded(request, "HOST"):
        request.META["HTTP_HOST"] = host
    if _forwarded(request, "PROTO") == "https":
        request.META["wsgi.url_scheme"] = "https"


def _use_public_host(request: HttpRequest) -> HttpResponse | None:
    """Rewrite the request, or return the refusal of one that was sent to some other host."""
    public_host = urlsplit(settings.PUBLIC_URL).netloc
    sent_to = request.META.get("HTTP_HOST", "")
    if _forwarded(request, "HOST").lower() == public_host:
        request.META["HTTP_HOST"] = public_host
    try:
        request.get_host()
    except DisallowedHost:
        return refusals.refuse(
            request,
            400,
            f"The request is for the host {sent_to}, but SHIPSIGHT_URL is {settings.PUBLIC_URL}. "
            "Use that address, correct SHIPSIGHT_URL, or have the proxy pass on the Host header.",
        )
    # A form that was opened on the inner address must still count as sent from this site.
    if request.META.get("HTTP_ORIGIN") == f"{request.scheme}://{sent_to}":
        request.META["HTTP_ORIGIN"] = settings.PUBLIC_URL
    request.META["HTTP_HOST"] = public_host
    return None


def _require_https(request: HttpRequest) -> HttpResponse:
    """Redirect to HTTPS, or explain the missing header where a redirect would loop."""
    protocol = _forwarded(request, "PROTO")
    found = f"'X-Forwarded-Proto: {protocol}'" if protocol else "no X-Forwarded-Proto header"
    response = refusals.refuse(
        request,
        400,
        f"SHIPSIGHT_URL is {settings.PUBLIC_URL}, but this request came with {found}. Use that "
        "address. If you did, have the proxy that ends TLS send 'X-Forwarded-Proto: https'.",
    )
    if protocol == "http" and REDIRECTED_COOKIE not in request.COOKIES:
        response.status_code = 301
        response["Location"] = settings.PUBLIC_URL + request.get_full_path()
        response.set_cookie(REDIRECTED_COOKIE, "1", max_age=REDIRECTED_SECONDS, httponly=True)
        add_never_cache_headers(response)
    return response
