"""Keep what each file says of its vessels, and the name, type and length that follow from all."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Subquery, Value
from django.db.models.functions import Coalesce

from core.database import sql
from core.database.batching import batches
from core.database.locks import write_lock
from kb.models import Vessel
from surveillance.ais.recording import Particulars
from surveillance.models import AisFile, VesselRecord

KEYS_A_QUERY = 5000


def vessels_of(mmsis: Iterable[int]) -> dict[int, Particulars]:
    found: dict[int, Particulars] = {}
    for keys in batches(mmsis, KEYS_A_QUERY):
        rows = Vessel.objects.filter(mmsi__in=keys).values_list("mmsi", *Particulars._fields)
        found |= {row[0]: Particulars(*row[1:]) for row in rows}
    return found


def store_records(file: AisFile, vessels: dict[int, Particulars]) -> None:
    """Store what a file says of its vessels. It counts once the file is complete."""
    VesselRecord.objects.bulk_create(
        [VesselRecord(file=file, mmsi=mmsi, **new._asdict()) for mmsi, new in vessels.items()],
        batch_size=1000,
    )


@write_lock()
def revise_vessels(vessels: dict[int, Particulars]) -> bool:
    """Apply what the newest file says. Returns whether a vessel that was known has changed."""
    known = vessels_of(vessels)
    merged = {mmsi: new.over(known.get(mmsi, new)) for mmsi, new in vessels.items()}
    changed = {mmsi: new for mmsi, new in merged.items() if new != known.get(mmsi)}
    Vessel.objects.bulk_create(
        [Vessel(mmsi=mmsi, **new._asdict()) for mmsi, new in changed.items()],
        update_conflicts=True,
        unique_fields=["mmsi"],
        update_fields=Particulars._fields,
        batch_size=1000,
    )
    return not changed.keys().isdisjoint(known)


@write_lock()
def take_back_records(file: AisFile) -> bool:
    """Leave its vessels as the other files state them. Returns whether any that stays has changed.

    A vessel that no other file names is deleted, unless a sighting points at it.
    """
    mmsis = file.vessels.values_list("mmsi", flat=True)
    before = vessels_of(mmsis)
    others = VesselRecord.objects.filter(mmsi=OuterRef("mmsi"), file__is_complete=True)
    others = others.exclude(file=file)
    unused = Vessel.objects.filter(~Exists(others), mmsi__in=mmsis, sightings=None)
    # The ORM would load each vessel to look for sightings again, while votes wait for the lock.
    sql.run(f"DELETE FROM kb_vessel WHERE id IN {sql.id_list(unused.values_list('id', flat=True))}")
    newest = {
        field: Coalesce(
            Subquery(others.exclude(**{field: blank}).order_by("-file_id").values(field)[:1]),
            Value(blank),
        )
        for field, blank in Particulars()._asdict().items()
    }
    Vessel.objects.filter(mmsi__in=mmsis).update(**newest)
    return any(before[mmsi] != new for mmsi, new in vessels_of(before).items())
