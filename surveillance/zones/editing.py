"""Add and remove zones and rules. Each change has the alerts worked out again."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import prefetch_related_objects

from surveillance import checks
from surveillance.models import Rule, Zone

if TYPE_CHECKING:
    from surveillance.zones.reading import NewZone


@transaction.atomic
def add_zones(new: "Sequence[NewZone]", for_all: Sequence[Rule] = ()) -> tuple[list[Zone], int]:
    """The zones, and how many are new. One that is there already only gains rules."""
    before = Zone.objects.count()
    _recognise_renamed([zone for zone, _ in new])
    Zone.objects.bulk_create([zone for zone, _ in new], ignore_conflicts=True, batch_size=200)
    stored = Zone.objects.defer("geometry").in_bulk([z.digest for z, _ in new], field_name="digest")
    add_rules((stored[zone.digest], rule) for zone, rules in new for rule in (*rules, *for_all))
    zones = sorted(stored.values(), key=lambda zone: zone.id)
    prefetch_related_objects(zones, "rules__type")
    return zones, Zone.objects.count() - before


def _recognise_renamed(new: Sequence[Zone]) -> None:
    """A renamed zone keeps the digest of its first file, so its export must be known by sight."""
    names, digests = {zone.name for zone in new}, {zone.digest for zone in new}
    stored = Zone.objects.values_list("id", "name", "digest")
    others = [id for id, name, digest in stored if name in names and digest not in digests]
    known = {(z.name, z.box): z for z in Zone.objects.in_bulk(others).values()}
    for zone in new:
        if (twin := known.get((zone.name, zone.box))) and twin.geometry == zone.geometry:
            zone.digest = twin.digest


@transaction.atomic
def add_rules(rules: Iterable[tuple[Zone, Rule]]) -> None:
    fields = ("zone_id", "type_id", "starts_on", "ends_on")
    wanted = dict.fromkeys((zone.id, r.type_id, r.starts_on, r.ends_on) for zone, r in rules)
    known = set(Rule.objects.values_list(*fields))
    new = [Rule(**dict(zip(fields, row, strict=True))) for row in wanted if row not in known]
    Rule.objects.bulk_create(new)
    checks.zones_changed()


@transaction.atomic
def replace_rules(zone: Zone, rules: Iterable[Rule]) -> None:
    zone.rules.all().delete()
    add_rules((zone, rule) for rule in rules)


@transaction.atomic
def rename(zone: Zone, name: str) -> None:
    zone.name = name
    zone.save(update_fields=["name"])
    checks.zones_changed()


@transaction.atomic
def delete(zone_or_rule: Zone | Rule) -> None:
    zone_or_rule.delete()
    checks.zones_changed()
