"""Limits on how often one account may call the API, and how often a login may fail."""

import time
from collections import Counter
from datetime import timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from core.models import FailedLogin

if TYPE_CHECKING:
    from rest_framework.views import APIView

LOGIN_WINDOW = timedelta(minutes=15)
FAILURES_FROM_ONE_ADDRESS = 10
FAILURES_FROM_ANYWHERE = 100


class AccountThrottle(BaseThrottle):
    """Counts in this process's memory, so that a request waits for no other service."""

    minute = 0
    requests: Counter[object] = Counter()

    def allow_request(self, request: Request, view: "APIView") -> bool:
        minute = int(time.time() // 60)
        if minute != AccountThrottle.minute:
            AccountThrottle.minute = minute
            self.requests.clear()
        self.requests[request.user.pk] += 1
        return self.requests[request.user.pk] <= settings.REQUESTS_PER_MINUTE

    def wait(self) -> float:
        return 60 - time.time() % 60


def client_address(request: HttpRequest) -> str:
    """Behind a proxy, the address that it added: else one guesser would lock everyone out."""
    is_proxied = settings.SECURE_PROXY_SSL_HEADER is not None
    forwarded = request.headers.get("X-Forwarded-For", "") if is_proxied else ""
    return (forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", ""))[:64]


def may_try_login(username: str, address: str) -> bool:
    """Count an attempt as failed before it is checked, so that parallel guesses count too."""
    FailedLogin.objects.filter(at__lt=timezone.now() - LOGIN_WINDOW).delete()
    failures = FailedLogin.objects.filter(username=_folded(username))
    if (
        failures.filter(address=address).count() >= FAILURES_FROM_ONE_ADDRESS
        or failures.count() >= FAILURES_FROM_ANYWHERE
    ):
        return False
    FailedLogin.objects.create(username=_folded(username), address=address)
    return True


def forget_failed_logins(username: str) -> None:
    FailedLogin.objects.filter(username=_folded(username)).delete()


def _folded(username: str) -> str:
    return username.lower()[:150]
