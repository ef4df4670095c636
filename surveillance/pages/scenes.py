"""Upload scenes, and look at one."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from core import limits
from core.access import role_required
from core.errors import InputError
from core.models import Role
from core.paging import page_of
from surveillance.models import Alert, AlertStatus, Scene, Ship
from surveillance.pages.alerts import facts_of
from surveillance.pages.forms import SceneTimeForm, ShipTypeForm, type_called
from surveillance.scenes import files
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
    form = SceneTimeForm(request.POST or None, instance=scene)
    if form.is_valid():
        files.set_time(scene, form.cleaned_data["taken_at"])
        return redirect(scene)
    if scene.ship_count is None:
        return render(request, "surveillance/scene_waiting.html", {"scene": scene})
    if request.headers.get("HX-Request"):  # The waiting page, which asks every second.
        return HttpResponse(headers={"HX-Refresh": "true"})
    counts = scene.ships.aggregate(
        matched=Count("id", filter=Q(dark=False)),
        unmatched=Count("id", filter=Q(dark=True)),
        unknown=Count("id", filter=Q(dark=None)),
    )
    context = {"scene": scene, "form": form, "counts": counts, "overlay": overlay_of(scene)}
    return render(request, "surveillance/scene.html", context)


@role_required(Role.ANALYST)
def ship(request: HttpRequest, ship_id: int) -> HttpResponse:
    """The viewer's card for one ship."""
    ship = get_object_or_404(Ship.objects.select_related("ais_type", "analyst_type"), id=ship_id)
    if request.method == "POST":
        if not (sent := ShipTypeForm(request.POST)).is_valid():
            raise InputError("There is no such type.")
        files.set_type(ship, type_called(sent.cleaned_data["analyst_type"]))
    context = {
        "ship": ship,
        "facts": facts_of(ship.ais_evidence),
        "alerts": ship.alerts.exclude(status=AlertStatus.WITHDRAWN).order_by("id"),
        "form": ShipTypeForm(
            initial={"analyst_type": ship.analyst_type and ship.analyst_type.slug}
        ),
    }
    return render(request, "surveillance/ship_card.html", context)


@role_required(Role.ADMIN)
@require_POST
def delete(request: HttpRequest, scene_id: int) -> HttpResponse:
    files.delete_scene(scene := get_object_or_404(Scene, id=scene_id))
    messages.success(request, f"{scene} is deleted.")
    return redirect("scenes")
