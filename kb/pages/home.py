"""The first page: how to begin while the catalogue is empty, and later the user's own work."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from core.accounts.access import role_required, signed_in
from core.models import Job, Role
from core.web.navigation import entries_for
from kb.models import Image
from kb.pages.fetching import ContactForm
from kb.wikimedia.fetching import start_fetch

STARTER_JOBS = ("fetch_articles", "crawl_images")


@role_required(Role.ANNOTATOR)
def home(request: HttpRequest) -> HttpResponse:
    if signed_in(request).is_analyst and not Image.objects.exists():
        return start(request)
    return redirect(entries_for(request)[0].url)


@role_required(Role.ANALYST)
def start(request: HttpRequest) -> HttpResponse:
    return _start_page(request, ContactForm())


def _start_page(request: HttpRequest, form: ContactForm) -> HttpResponse:
    jobs = Job.objects.order_by("-id") if signed_in(request).is_admin else Job.objects.none()
    latest = (jobs.filter(name=name).first() for name in STARTER_JOBS)
    context = {"jobs": list(filter(None, latest)), "offline": settings.OFFLINE, "form": form}
    return render(request, "kb/start.html", context)


@role_required(Role.ADMIN)
@require_POST
def fetch_starter_set(request: HttpRequest) -> HttpResponse:
    form = ContactForm(request.POST)
    if not form.is_valid():
        return _start_page(request, form)
    for name in STARTER_JOBS:
        start_fetch(name, signed_in(request), form.cleaned_data["contact"])
    return redirect("start")
