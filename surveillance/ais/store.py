"""Keep imported AIS in the database, and fetch what lies near a place and time."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
from django.core.files.storage import default_storage
from django.db.models import Q
from django.urls import reverse

from core.errors import InputError
from core.jobs import Run
from surveillance import checks, earth
from surveillance.ais.coverage import extent_of
from surveillance.ais.matching import Traffic
from surveillance.ais.reading import read_ais
from surveillance.ais.recording import REPORT, Particulars
from surveillance.ais.tracks import HORIZON_S
from surveillance.models import AisBlock, AisFile, Vessel, touching

BLOCK_DEGREES = 5
REPORTS_A_WRITE = 200_000
KEYS_A_QUERY = 5000
# What a fast ship sails within the horizon of a track.
SURROUNDINGS_M = 60_000


def import_ais(run: Run) -> dict[str, Any]:
    """Nothing of a file is used until all of it is stored."""
    with default_storage.open(run.args["path"]) as upload:
        sha256 = hashlib.file_digest(upload, "sha256").hexdigest()
        if known := AisFile.objects.filter(sha256=sha256, is_complete=True).first():
            return {"problems": [f"This file was imported before, as {known.name}."]}
        recording = read_ais(upload, progress=partial(run.progress, note="Megabytes read"))
    reports = recording.reports
    if not len(reports) and not recording.vessels:
        raise InputError(recording.why_empty())
    AisFile.objects.filter(sha256=sha256, is_complete=False).delete()
    file = AisFile.objects.create(sha256=sha256, name=run.args["name"])
    for start in range(0, len(reports), REPORTS_A_WRITE):
        run.progress(start, len(reports), "Reports stored")
        blocks = list(_blocks(file, reports[start : start + REPORTS_A_WRITE]))
        with run.fenced():
            AisBlock.objects.bulk_create(blocks, batch_size=200)
    file.is_complete, file.counts = True, {"vessels": len(recording.vessels), **recording.counts}
    if len(reports):
        file.box = extent_of(reports)
        file.starts_at, file.ends_at = moment(reports["time"].min()), moment(reports["time"].max())
    with run.fenced():
        revised = _save_vessels(recording.vessels)
        file.save()
        # A vessel's type or length may come in a later file than its positions.
        checks.ais_changed(None if revised else file)
    return file.counts | {"problems": recording.problems, "url": reverse("ais")}


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(float(seconds), UTC)


def _blocks(file: AisFile, reports: np.ndarray) -> Iterator[AisBlock]:
    column, row = (
        (reports["longitude"] + 180) // BLOCK_DEGREES,
        reports["latitude"] // BLOCK_DEGREES,
    )
    keys = (reports["time"] // 3600) * 1e4 + column * 100 + row
    order = np.argsort(keys, kind="stable")
    for part in np.split(reports[order], np.flatnonzero(np.diff(keys[order])) + 1):
        block = AisBlock(file=file, hour=int(part["time"][0]) // 3600, reports=part.tobytes())
        block.box = earth.box_around(part["longitude"], part["latitude"])
        yield block


def _save_vessels(vessels: dict[int, Particulars]) -> bool:
    """Say whether a vessel that was known before has changed."""
    known = vessels_of(vessels)
    merged = {mmsi: new.over(known.get(mmsi, new)) for mmsi, new in vessels.items()}
    Vessel.objects.bulk_create(
        [Vessel(mmsi, **new._asdict()) for mmsi, new in merged.items() if new != known.get(mmsi)],
        update_conflicts=True,
        unique_fields=["mmsi"],
        update_fields=Particulars._fields,
        batch_size=1000,
    )
    return any(merged[mmsi] != old for mmsi, old in known.items())


def vessels_of(mmsis: Iterable[int]) -> dict[int, Particulars]:
    keys = list(mmsis)
    found: dict[int, Particulars] = {}
    for start in range(0, len(keys), KEYS_A_QUERY):
        rows = Vessel.objects.filter(mmsi__in=keys[start : start + KEYS_A_QUERY])
        found |= {
            row[0]: Particulars(*row[1:]) for row in rows.values_list("mmsi", *Particulars._fields)
        }
    return found


def stored_reports(blocks: Q) -> np.ndarray:
    packed = AisBlock.objects.filter(blocks, file__is_complete=True).order_by("id")
    return np.frombuffer(b"".join(packed.values_list("reports", flat=True)), REPORT)


def traffic_around(box: earth.Box, time: datetime) -> Traffic:
    seconds, box = time.timestamp(), earth.widened(box, SURROUNDINGS_M)
    hours = ((seconds - HORIZON_S) // 3600, (seconds + HORIZON_S) // 3600)
    nearby = touching(box) & Q(hour__range=hours)
    reports = stored_reports(nearby)
    reports = reports[earth.within(box, reports["longitude"], reports["latitude"])]
    files = AisFile.objects.filter(
        is_complete=True, id__in=AisBlock.objects.filter(nearby).values("file")
    )
    vessels = vessels_of(np.unique(reports["mmsi"]).tolist())
    return Traffic(reports, vessels, [file.box for file in files])
