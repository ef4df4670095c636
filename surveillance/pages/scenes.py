"""Upload scenes, and look at one."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from core import limits
from core.accounts.access import role_required, signed_in
from core.errors import InputError
from core.models import Role
from core.web.paging import page_of
from surveillance.models import Alert, AlertStatus, Scene, Ship
from surveillance.pages.alerts import facts_of
from surveillance.pages.forms import SceneForm, ShipTypeForm, type_called
from surveillance.scenes import editing
from surveillance.scenes.overlay import overlay_of
from surveillance.scenes.tiles import top_level


@role_required(Role.ANALYST)
def scenes(request: HttpRequest) -> HttpResponse:
    page = page_of(request, Scene.objects.select_related("job"), 24)
    alerts = Alert.objects.filter(ship__scene__in=page.rows, status=AlertStatus.OPEN)
    open_alerts = dict(alerts.values_list("ship__scene").annotate(Count("id")))
    rows = [(scene, top_level(scene), open_alerts.get(scene.id)) for scene in page.rows]
    context = {"page": page, "rows": rows, "most_bytes": limits.UPLOAD_BYTES}
    return render(request, "surveillance/scenes.html", context)


@role_required(Role.ANALYST)
def scene(request: HttpRequest, scene_id: int) -> HttpResponse:
    scene = get_object_or_404(Scene.objects.select_related("job"), id=scene_id)
    form = SceneForm(None, scene)
    if request.method == "POST":
        with editing.locked(scene_id) as scene:
            if (form := SceneForm(request.POST, scene)).is_valid():
                editing.change(scene, signed_in(request), **form.cleaned_data)
                return redirect(scene)
    context: dict[str, Any] = {"scene": scene, "form": form, "upload": _upload(request, form)}
    if "HX-Request" in request.headers and not scene.is_being_searched:  # The waiting page polls.
        return HttpResponse(headers={"HX-Refresh": "true"})
    if scene.ship_count is None:
        return render(request, "surveillance/scene_waiting.html", context)
    counts = scene.ships.aggregate(
        matched=Count("id", filter=Q(dark=False)),
        unmatched=Count("id", filter=Q(dark=True)),
        unknown=Count("id", filter=Q(dark=None)),
    )
    gaps = scene.ships.filter(dark=None).values_list("ais_evidence", flat=True)
    reasons = Counter(evidence.get("coverage_gap") for evidence in gaps)
    context["gaps"] = [(reason, count) for reason, count in reasons.most_common() if reason]
    context |= {"counts": counts, "overlay": overlay_of(scene)}
    return render(request, "surveillance/scene.html", context)


def _upload(request: HttpRequest, form: SceneForm) -> SceneForm | None:
    """The time and bands with which the scene was uploaded again, as a form to be confirmed."""
    sent = {name: request.GET[name] for name in ("taken_at", "bands") if request.GET.get(name)}
    if request.method == "POST" or not sent:
        return None
    upload = SceneForm({name: form[name].value() for name in form.fields} | sent, form.scene)
    return upload if upload.is_valid() else None


@role_required(Role.ANALYST)
def ship(request: HttpRequest, ship_id: int) -> HttpResponse:
    """The viewer's card for one ship."""
    ship = get_object_or_404(
        Ship.objects.select_related("scene", "ais_type", "analyst_type"), id=ship_id
    )
    if request.method == "POST":
        if not (sent := ShipTypeForm(request.POST)).is_valid():
            raise InputError("There is no such type any more. Nothing was saved.")
        ship_type = type_called(sent.cleaned_data["analyst_type"])
        editing.set_type(ship, ship_type, sent.cleaned_data["version"])
    context = {
        "ship": ship,
        "facts": facts_of(ship.ais_evidence),
        "alerts": ship.alerts.exclude(status=AlertStatus.WITHDRAWN).order_by("id"),
        "form": ShipTypeForm(
            initial={
                "analyst_type": ship.analyst_type and ship.analyst_type.slug,
                "version": editing.ship_version(ship),
            }
        ),
    }
    return render(request, "surveillance/ship_card.html", context)


@role_required(Role.ADMIN)
@require_POST
def delete(request: HttpRequest, scene_id: int) -> HttpResponse:
    editing.delete_scene(scene := get_object_or_404(Scene, id=scene_id))
    messages.success(request, f"{scene} is deleted.")
    return redirect("scenes")
