"""Give each type its permanent keys, also where it has been renamed or merged already."""

from collections import Counter
from typing import Any

from django.db import migrations, models
from django.utils.text import slugify

# The default tagset of the first release, in the order in which it was given its ids.
DEFAULTS = """
cargo-ship bulk-carrier car-carrier container-ship heavy-lift-ship tanker gas-carrier
passenger-ship cruise-ship ferry ocean-liner paddle-steamer warship aircraft-carrier
amphibious-warfare-ship battleship corvette cruiser destroyer frigate minesweeper ship-of-the-line
three-decker submarine torpedo-boat service-vessel dredger fireboat hospital-ship icebreaker
lifeboat lightship offshore-supply-vessel patrol-boat pilot-boat research-vessel tugboat
sailing-vessel brig clipper dhow galleon junk ketch schooner sloop small-craft canoe gondola
inflatable-boat jet-ski kayak motorboat rowing-boat barge catamaran fishing-vessel houseboat
hovercraft submersible yacht abandoned-ship pirate-ship shipwreck
""".split()  # noqa: SIM905


def give_keys(apps: Any, schema_editor: Any) -> None:
    stored = apps.get_model("kb", "ShipType").objects.using(schema_editor.connection.alias)
    types = stored.order_by("id").in_bulk()
    starts = Counter(id - DEFAULTS.index(t.slug) for id, t in types.items() if t.slug in DEFAULTS)
    first_id = next((id for id, count in starts.items() if count > len(DEFAULTS) / 2), 1)
    defaults = {key: types[id] for id, key in enumerate(DEFAULTS, first_id) if id in types}

    # Revisions of the ontology name a type by its present slug, or by its default one.
    owners = {t.slug.lower(): t for t in types.values() if t.slug.lower() not in defaults}
    owners |= defaults
    for each in types.values():
        # A merge has left the other type's label and slug among the synonyms.
        for key in sorted({*map(slugify, each.synonyms)} & {*DEFAULTS}):
            owners.setdefault(key, each)
        if each not in owners.values():
            owners[f"{each.slug.lower()}-{each.id}"] = each
    for key, owner in owners.items():
        owner.keys.append(key)
    stored.bulk_update(types.values(), ["keys"])


class Migration(migrations.Migration):
    dependencies = [("kb", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="shiptype",
            name="keys",
            field=models.JSONField(blank=True, default=list, editable=False),
        ),
        migrations.RunPython(give_keys, migrations.RunPython.noop),
    ]
