"""See zones, import them, and give them rules."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from core.access import role_required
from core.errors import InputError
from core.models import Role
from core.paging import page_of
from surveillance.models import Rule, Zone
from surveillance.pages.forms import RuleForm, ZoneImportForm
from surveillance.pages.sketch import sketch
from surveillance.zones import editing


@role_required(Role.ANALYST)
def zones(request: HttpRequest) -> HttpResponse:
    name = request.GET.get("name", "").strip()
    found = Zone.objects.filter(name__icontains=name).only("name").prefetch_related("rules__type")
    return render(
        request, "surveillance/zones.html", {"page": page_of(request, found), "name": name}
    )


@role_required(Role.ADMIN)
def import_zones(request: HttpRequest) -> HttpResponse:
    form = ZoneImportForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        from surveillance.zones.reading import read_zones

        try:
            zones, added = editing.add_zones(read_zones(form.cleaned_data["file"]), form.rules)
        except InputError as error:
            form.add_error("file", str(error))
        else:
            messages.success(request, f"Zones added: {added}. Already there: {len(zones) - added}.")
            return redirect("zones")
    return render(request, "surveillance/zone_import.html", {"form": form})


@role_required(Role.ANALYST)
def zone(request: HttpRequest, zone_id: int) -> HttpResponse:
    return _zone_page(request, get_object_or_404(Zone, id=zone_id), RuleForm())


@role_required(Role.ADMIN)
@require_POST
def add_rule(request: HttpRequest, zone_id: int) -> HttpResponse:
    zone, form = get_object_or_404(Zone, id=zone_id), RuleForm(request.POST)
    if not form.is_valid():
        return _zone_page(request, zone, form)
    editing.add_rules((zone, rule) for rule in form.rules)
    return redirect(zone)


@role_required(Role.ADMIN)
@require_POST
def delete_rule(request: HttpRequest, rule_id: int) -> HttpResponse:
    editing.delete(rule := get_object_or_404(Rule, id=rule_id))
    return redirect("zone", rule.zone_id)


@role_required(Role.ADMIN)
@require_POST
def delete(request: HttpRequest, zone_id: int) -> HttpResponse:
    editing.delete(zone := get_object_or_404(Zone, id=zone_id))
    messages.success(request, f"{zone} is deleted.")
    return redirect("zones")


def _zone_page(request: HttpRequest, zone: Zone, form: RuleForm) -> HttpResponse:
    rules = zone.rules.select_related("type")
    context = {"zone": zone, "rules": rules, "form": form, "sketch": sketch(zone.geometry)}
    context["properties"] = [(key, value) for key, value in zone.properties.items() if value]
    return render(request, "surveillance/zone.html", context)
