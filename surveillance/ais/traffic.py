"""Fetch the stored AIS reports that lie near a place and time."""

from datetime import datetime, timedelta

import numpy as np
from django.db.models import Q

from surveillance import earth
from surveillance.ais.recording import REPORT, Traffic
from surveillance.ais.tracks import HORIZON_S
from surveillance.ais.vessels import vessels_of
from surveillance.models import AisBlock, AisFile
from surveillance.models.boxes import touching

# What a fast ship sails within the horizon of a track.
SURROUNDINGS_M = 60_000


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
    if not len(reports):  # Then the files of that time show why there are none.
        horizon = timedelta(seconds=HORIZON_S)
        files = AisFile.objects.filter(starts_at__lte=time + horizon, ends_at__gte=time - horizon)
    vessels = vessels_of(np.unique(reports["mmsi"]).tolist())
    return Traffic(reports, vessels, [file.box for file in files])
