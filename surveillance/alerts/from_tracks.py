"""Find AIS tracks that enter a zone where their type is forbidden: one alert a vessel and day."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import shapely
from django.db.models import F, Q

from kb.types import TypeNames
from surveillance import earth
from surveillance.ais.recording import Particulars
from surveillance.ais.store import moment, stored_reports, vessels_of
from surveillance.ais.tracks import FASTEST, by_vessel_and_time
from surveillance.alerts.ledger import forbidden, reconcile
from surveillance.models import AisBlock, Alert, AlertSource
from surveillance.zones.watch import Watch

EPOCH = date(1970, 1, 1)
# Over a longer gap, the straight line between two reports is no evidence of the way taken.
LONGEST_LEG_S = 200
LONGEST_LEG_M = LONGEST_LEG_S * FASTEST
SHOWN_POINTS = 60


def days_to_check(start: date, end: date) -> list[date]:
    """Those with reports, and those with alerts whose reports may have been deleted."""
    numbers = AisBlock.objects.annotate(day=F("hour") / 24).values_list("day", flat=True)
    days = {EPOCH + timedelta(number) for number in numbers.distinct()}
    days.update(Alert.objects.filter(source=AlertSource.AIS).dates("happened_at", "day"))
    return sorted(day for day in days if start <= day <= end)


def check_day(day: date, watch: Watch) -> int:
    """Returns how many alerts were opened."""
    midnight = datetime.combine(day, time(), UTC)
    scope = Q(source=AlertSource.AIS, happened_at__gte=midnight)
    scope &= Q(happened_at__lt=midnight + timedelta(1))
    return reconcile(scope, list(_alerts(day, watch)))


def _alerts(day: date, watch: Watch) -> Iterator[Alert]:
    zones = [zone for zone in range(len(watch.zones)) if watch.in_force(zone, day)]
    boxes = {zone: earth.widened(watch.zones[zone].box, LONGEST_LEG_M) for zone in zones}
    reports = _reports_in(day, list(boxes.values()))
    reports = reports[np.argsort(reports["latitude"], kind="stable")]
    latitudes = np.ascontiguousarray(reports["latitude"])
    vessels, types = vessels_of(np.unique(reports["mmsi"]).tolist()), TypeNames()
    for zone, box in boxes.items():
        near = reports[
            np.searchsorted(latitudes, box[1]) : np.searchsorted(latitudes, box[3], "right")
        ]
        near = by_vessel_and_time(near[earth.within(box, near["longitude"], near["latitude"])])
        for track, inside, place, seconds in _visits(near, watch.outlines[zone]):
            mmsi = int(track["mmsi"][0])
            vessel = vessels.get(mmsi, Particulars())
            ship_type = types.find(vessel.type)
            if rule := watch.broken_rule(zone, ship_type.slug if ship_type else None, day):
                evidence: dict[str, object] = {"reports_inside": len(np.unique(inside["time"]))}
                if len(inside):
                    evidence["last_inside_at"] = moment(inside["time"][-1]).isoformat()
                if ship_type:
                    evidence |= {"type": ship_type.label, "type_source": "AIS"}
                if vessel.length_m:
                    evidence["length_m"] = round(vessel.length_m)
                shown = track[
                    np.linspace(0, len(track) - 1, min(len(track), SHOWN_POINTS), dtype=int)
                ]
                evidence["track"] = _places(shown).round(5).tolist()
                yield forbidden(
                    f"track:{mmsi}:{day}",
                    vessel.name or f"MMSI {mmsi}",
                    watch.zones[zone],
                    rule,
                    evidence,
                    source=AlertSource.AIS,
                    mmsi=mmsi,
                    longitude=place[0],
                    latitude=place[1],
                    happened_at=moment(seconds),
                )


def _reports_in(day: date, boxes: list[earth.Box]) -> np.ndarray:
    hour = (day - EPOCH).days * 24
    blocks = AisBlock.objects.filter(hour__range=(hour, hour + 23))
    rows = np.array(blocks.values_list("id", "west", "south", "east", "north")).reshape(-1, 5)
    wanted = shapely.STRtree([shapely.box(*box) for box in boxes]).query(
        shapely.box(*rows[:, 1:].T)
    )
    return stored_reports(Q(id__in=rows[np.unique(wanted[0]), 0].astype(int).tolist()))


def _places(reports: np.ndarray) -> np.ndarray:
    return np.column_stack([reports["longitude"], reports["latitude"]])


def _visits(
    reports: np.ndarray, outline: shapely.Geometry
) -> Iterator[tuple[np.ndarray, np.ndarray, list[float], int]]:
    """For each vessel that entered: its track there, its reports inside, where and when first."""
    places = _places(reports)
    is_inside = shapely.intersects_xy(outline, *places.T)
    # A ship can cross a narrow zone between two reports.
    gaps = np.diff(reports["time"].astype(int))
    lengths = np.linalg.norm(np.diff(earth.in_space(*places.T), axis=0), axis=1)
    is_leg = (np.diff(reports["mmsi"]) == 0) & (gaps <= LONGEST_LEG_S) & (lengths <= gaps * FASTEST)
    is_leg &= (lengths > 20) & (np.abs(np.diff(places[:, 0])) < 180)
    starts = np.flatnonzero(is_leg & ~is_inside[:-1] & ~is_inside[1:])
    legs = shapely.linestrings(np.stack([places[starts], places[starts + 1]], axis=1))
    crosses = shapely.intersects(outline, legs)
    crossings = dict(zip(starts[crosses].tolist(), legs[crosses], strict=True))
    hits = np.union1d(np.flatnonzero(is_inside), starts[crosses])
    mmsi = np.ascontiguousarray(reports["mmsi"])
    for own in np.split(hits, np.flatnonzero(np.diff(mmsi[hits])) + 1) if len(hits) else []:
        first = own[0]
        track = reports[max(first - 5, 0) : own[-1] + 6]
        place = places[first]
        if first in crossings:
            place = shapely.get_coordinates((crossings[first] & outline).representative_point())[0]
        inside = reports[own[is_inside[own]]]
        yield track[track["mmsi"] == mmsi[first]], inside, place.tolist(), reports["time"][first]
