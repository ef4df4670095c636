"""A form that arrives twice is carried out once.

Django masks its CSRF token anew for each page that it renders. So two requests with the same
token and values come from one copy of one form: a double click, a reload or a resend.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db import Error as DatabaseFailure
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from core.accounts.access import signed_in
from core.models import LastSubmission
from core.web.refusals import came_from

# Later, it is somebody who went back to the page and means it.
REMEMBERED_FOR = timedelta(minutes=10)
# A form with no answer by then was cut off, by a crash or an outage, and may be sent again.
UNDER_WAY_FOR = timedelta(seconds=30)


class RepeatMiddleware:
    """Sends a repeat on to where the first went. A form that was refused may be sent again."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if (claimed := vars(request).get("_submission")) is not None:
            with suppress(DatabaseFailure):  # The view's answer is true, and must not be lost.
                if response.status_code in (302, 303):
                    claimed.update(redirected_to=response["Location"])
                else:
                    claimed.update(digest="")
        return response

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        if not _is_page_form(request):
            return None
        digest, now = _digest(request), timezone.now()
        LastSubmission.objects.get_or_create(user=signed_in(request))
        last = LastSubmission.objects.filter(user=signed_in(request))
        lapsed = Q(at__lt=now - REMEMBERED_FOR) | Q(redirected_to="", at__lt=now - UNDER_WAY_FOR)
        other = last.filter(~Q(digest=digest) | lapsed)
        if other.update(digest=digest, at=now, redirected_to=""):
            vars(request)["_submission"] = last.filter(digest=digest)
            return None
        messages.info(request, "That form had already been sent, so it was not carried out again.")
        return redirect(last.get().redirected_to or came_from(request) or "home")


def _is_page_form(request: HttpRequest) -> bool:
    """htmx's saves state the version that they saw, and endpoints read their own bodies."""
    if request.method != "POST" or request.path.startswith("/api/"):
        return False
    is_plain = "HX-Request" not in request.headers
    return is_plain and request.user.is_authenticated and "csrfmiddlewaretoken" in request.POST


def _digest(request: HttpRequest) -> str:
    files = [(file.name, _content_hash(file)) for _, sent in request.FILES.lists() for file in sent]
    content = [request.get_full_path(), list(request.POST.lists()), files]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _content_hash(file: UploadedFile) -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return digest.hexdigest()
