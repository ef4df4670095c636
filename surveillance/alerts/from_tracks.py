"""Find AIS tracks that enter a zone where their type is forbidden: one alert a vessel and day."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import partial

import numpy as np
import shapely
from django.db.models import F, Q

from kb.models import ShipType
from kb.types.tagset import TypeNames
from surveillance import earth
from surveillance.ais.recording import Particulars, utc_time
from surveillance.ais.tracks import by_vessel_and_time, places_of
from surveillance.ais.traffic import stored_reports
from surveillance.ais.vessels import vessels_of
from surveillance.ais.visits import LONGEST_LEG_M, LONGEST_LEG_S, Visit, visits
from surveillance.alerts.reconciling import forbidden_alert, reconcile
from surveillance.models import AisBlock, Alert, AlertSource, Rule
from surveillance.zones.index import ZoneIndex

EPOCH = date(1970, 1, 1)
DAY_S = 86_400
SHOWN_POINTS = 60


def days_to_check(start: date, end: date) -> list[date]:
    """Those with reports, and those with alerts whose reports may have been deleted."""
    numbers = AisBlock.objects.annotate(day=F("hour") / 24).values_list("day", flat=True)
    days = {EPOCH + timedelta(number) for number in numbers.distinct()}
    days.update(Alert.objects.filter(source=AlertSource.AIS).dates("happened_at", "day"))
    return sorted(day for day in days if start <= day <= end)


def check_day(day: date, index: ZoneIndex) -> int:
    """Returns how many alerts were opened."""
    midnight = datetime.combine(day, time(), UTC)
    scope = Q(source=AlertSource.AIS, happened_at__gte=midnight)
    scope &= Q(happened_at__lt=midnight + timedelta(1))
    return reconcile(scope, list(_alerts(day, index)))


def _alerts(day: date, index: ZoneIndex) -> Iterator[Alert]:
    start = (day - EPOCH).days * DAY_S
    zones = [zone for zone in range(len(index.zones)) if index.in_force(zone, day)]
    boxes = {zone: earth.widened(index.zones[zone].box, LONGEST_LEG_M) for zone in zones}
    # A leg may begin on the day before, or end on the day after.
    reports = _reports_in(start - LONGEST_LEG_S, start + DAY_S + LONGEST_LEG_S, boxes.values())
    reports = reports[np.argsort(reports["latitude"], kind="stable")]
    latitudes = np.ascontiguousarray(reports["latitude"])
    vessels, types = vessels_of(np.unique(reports["mmsi"]).tolist()), TypeNames()
    for zone, box in boxes.items():
        near = reports[
            np.searchsorted(latitudes, box[1]) : np.searchsorted(latitudes, box[3], "right")
        ]
        near = by_vessel_and_time(near[earth.within(box, near["longitude"], near["latitude"])])
        for visit in visits(near, index.outlines[zone], start, start + DAY_S):
            vessel = vessels.get(visit.mmsi, Particulars())
            ship_type = types.by_key(vessel.type)
            rule_on = partial(index.broken_rule, zone, ship_type.slug if ship_type else None)
            if (rule := rule_on(day)) and (entry := _first_entry(visit, day, rule_on)):
                seconds, (longitude, latitude) = entry
                yield forbidden_alert(
                    f"track:{visit.mmsi}:{day}",
                    vessel.name or f"MMSI {visit.mmsi}",
                    index.zones[zone],
                    rule,
                    _evidence(visit, vessel, ship_type),
                    source=AlertSource.AIS,
                    mmsi=visit.mmsi,
                    longitude=longitude,
                    latitude=latitude,
                    happened_at=utc_time(seconds),
                )


def _first_entry(
    visit: Visit, day: date, rule_on: Callable[[date], Rule | None]
) -> tuple[int, list[float]] | None:
    """When and where the vessel was first inside that day; None if only another day counts.

    A crossing over midnight raises one alert: on the day of its report inside, or else on the day
    that it began. It counts for the other day only if no rule is broken on that one.
    """
    start = (day - EPOCH).days * DAY_S
    entries = [(int(r["time"]), [r["longitude"], r["latitude"]]) for r in visit.inside[:1]]
    for crossing in visit.crossings:
        is_yesterdays = crossing.entered < start and rule_on(day - timedelta(1))
        is_tomorrows = crossing.ends_inside and rule_on(day + timedelta(1))
        if not (is_yesterdays or is_tomorrows):
            entries.append((max(int(crossing.entered), start), crossing.place))
            break
    return min(entries, default=None)


def _evidence(visit: Visit, vessel: Particulars, ship_type: ShipType | None) -> dict[str, object]:
    evidence: dict[str, object] = {"reports_inside": len(np.unique(visit.inside["time"]))}
    if len(visit.inside):
        evidence["last_inside_at"] = utc_time(visit.inside["time"][-1]).isoformat()
    if ship_type:
        evidence |= {"type": ship_type.label, "type_source": "AIS"}
    if vessel.length_m:
        evidence["length_m"] = round(vessel.length_m)
    length = len(visit.track)
    shown = visit.track[np.linspace(0, length - 1, min(length, SHOWN_POINTS), dtype=int)]
    return evidence | {"track": places_of(shown).round(5).tolist()}


def _reports_in(start: int, end: int, boxes: Iterable[earth.Box]) -> np.ndarray:
    """The reports of that time, from the blocks that touch any of the boxes."""
    blocks = AisBlock.objects.filter(hour__range=(start // 3600, end // 3600))
    rows = np.array(blocks.values_list("id", "west", "south", "east", "north")).reshape(-1, 5)
    wanted = shapely.STRtree([shapely.box(*box) for box in boxes]).query(
        shapely.box(*rows[:, 1:].T)
    )
    reports = stored_reports(Q(id__in=rows[np.unique(wanted[0]), 0].astype(int).tolist()))
    return reports[(start <= reports["time"]) & (reports["time"] <= end)]
