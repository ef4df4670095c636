"""Errors that arise outside an endpoint: problem details under /api/, and a page elsewhere."""

import errno
import logging
from collections.abc import Callable
from http import HTTPStatus

from django.core.exceptions import RequestDataTooBig, TooManyFilesSent
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from core import limits
from core.errors import InputError
from core.problems import problem

log = logging.getLogger(__name__)


def refuse(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return problem(status, detail)
    # Rendered without the request: the database may be the very thing that failed.
    context = {"title": HTTPStatus(status).phrase, "detail": detail}
    return HttpResponse(render_to_string("core/refusal.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig | TooManyFilesSent):
        return refuse(request, 413, "The request holds too much text or too many files.")
    return refuse(request, 400, "The request is malformed, or names a host that is not this one.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 403, str(exception) or "Your account may not do this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 404, "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    return refuse(request, 500, "Something went wrong. The server's log has the details.")


class RefusalMiddleware:
    """Refuses a request past the limits before its body is read, and names known failures."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH") or "0"
        try:
            limits.check_size("The upload", int(length), limits.UPLOAD_BYTES)
        except InputError as error:
            return refuse(request, 413, str(error))
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return refuse(request, 400, "The address holds a null character.")
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, InputError):
            return refuse(request, 400, str(error))
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            detail = "The server's disk is full. Nothing was saved."
        elif isinstance(error, OperationalError | InterfaceError):
            detail = "The database cannot be used just now. Nothing was saved; try again."
        else:
            return None
        log.error("%s %s: %s", request.method, request.path, error)
        response = refuse(request, 503, detail)
        response["Retry-After"] = "5"
        return response
