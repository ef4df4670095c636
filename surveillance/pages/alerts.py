"""The list of alerts, and one alert with all its evidence."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.access import role_required, signed_in
from core.errors import InputError
from core.models import Job, JobStatus, Role
from core.paging import page_of
from surveillance.alerts import ledger
from surveillance.models import Alert, AlertStatus
from surveillance.pages.forms import AlertFilterForm, ReviewForm
from surveillance.pages.sketch import sketch

CHECKS = ("check_scenes", "check_tracks", "check_photos")
FACTS = {
    "rule": ("Rule", "{}"),
    "type": ("Type", "{}"),
    "type_source": ("Type from", "{}"),
    "type_confidence": ("Type's probability", "{:.0%}"),
    "length_m": ("Length", "{} m"),
    "confidence": ("Detector's score", "{:.2f}"),
    "vessels_heard_nearby": ("Vessels heard within 15 km", "{}"),
    "nearest_track_distance_m": ("Nearest AIS track", "{:,} m"),
    "track_distance_m": ("Distance to its AIS track", "{:,} m"),
    "report_age_s": ("Age of its nearest report", "{} s"),
    "reports_inside": ("Reports inside", "{:,}"),
}


@role_required(Role.ANALYST)
def alerts(request: HttpRequest) -> HttpResponse:
    form = AlertFilterForm({"status": AlertStatus.OPEN, **request.GET.dict()})
    if not form.is_valid():
        raise InputError("These are not filters of the alert list.")
    wanted = {name: value for name, value in form.cleaned_data.items() if value}
    page = page_of(request, ledger.select(**wanted), 30)
    unfinished = (JobStatus.WAITING, JobStatus.RUNNING)
    context = {
        "form": form,
        "page": page,
        "cards": [_card(alert) for alert in page.rows],
        "query": urlencode(wanted),
        "counts": dict(Alert.objects.values_list("status").annotate(Count("id"))),
        "is_checking": Job.objects.filter(status__in=unfinished, name__in=CHECKS).exists(),
    }
    return render(request, "surveillance/alerts.html", context)


@role_required(Role.ANALYST)
def alert(request: HttpRequest, alert_id: int) -> HttpResponse:
    alert = get_object_or_404(Alert.objects.select_related("ship", "image"), id=alert_id)
    if request.method == "POST":
        form = ReviewForm(request.POST)
        if not form.is_valid():
            raise InputError("The note is longer than 2,000 characters, or the status is unknown.")
        sent = {name: value for name, value in form.cleaned_data.items() if name in request.POST}
        ledger.review(alert, signed_in(request), **sent)
        if request.headers.get("HX-Request"):
            return render(request, "surveillance/alert_card.html", {"card": _card(alert)})
        return redirect(alert)
    context: dict[str, Any] = {"card": _card(alert), "alert": alert}
    if alert.zone or "track" in alert.evidence:
        geometry = alert.zone.geometry if alert.zone else None
        place = (alert.longitude, alert.latitude)
        context["sketch"] = sketch(geometry, alert.evidence.get("track", ()), place)
    return render(request, "surveillance/alert.html", context)


def facts_of(evidence: dict[str, Any]) -> list[tuple[str, Any]]:
    facts: list[tuple[str, Any]] = [
        (label, form.format(evidence[key]))
        for key, (label, form) in FACTS.items()
        if key in evidence
    ]
    if "last_inside_at" in evidence:
        facts.append(("Last inside", datetime.fromisoformat(evidence["last_inside_at"])))
    elif evidence.get("reports_inside") == 0:
        facts.append(("Crossed", "between two reports"))
    return facts


def _card(alert: Alert) -> dict[str, Any]:
    return {"alert": alert, "facts": facts_of(alert.evidence)}
