"""Dark ships found among detections that are simulated from real NOAA tracks.

A trial picks a moment. Each vessel long enough to be detected becomes a detection, with noise in
its position and length, and a fifth of all transponders are removed. The reports within 30 seconds
of the moment are withheld from the matcher, so that it has to move every track.
"""

import os
import tempfile
from collections import Counter

import django
import numpy as np

from benchmarks.common import median_seconds, print_table
from surveillance import earth
from surveillance.ais.coverage import extent_of
from surveillance.ais.matching import match_ships
from surveillance.ais.recording import Recording, Traffic
from tools.harness.folders import DATA

PORTS = {"San Francisco": "sfbay", "Los Angeles": "la_longbeach"}
TRIALS, WITHHELD_S, REMOVED_SHARE = 200, 30, 0.2
LENGTH_NOISE = 0.1


def read(name: str) -> Recording:
    from surveillance.ais.reading import read_ais  # It imports kb's models, so Django comes first.

    with (DATA / "ais" / f"AIS_2022_01_03_{name}.csv").open("rb") as file:
        return read_ais(file)


def true_positions(reports: np.ndarray, moment: float) -> dict[int, np.ndarray]:
    """Of the vessels that lie still, or have reports within four minutes on both sides."""
    positions = {}
    near = np.sort(reports[np.abs(reports["time"] - moment) < 1800], order="time")
    for mmsi in np.unique(near["mmsi"]).tolist():
        track = near[near["mmsi"] == mmsi]
        close = track["time"][np.abs(track["time"] - moment) < 240]
        if (track["speed"] < 0.5).all() or (len(close) and close[0] <= moment <= close[-1]):
            place = [np.interp(moment, track["time"], track[k]) for k in ("longitude", "latitude")]
            positions[mmsi] = np.array(place)
    return positions


def trial(
    recording: Recording, shortest_m: float, noise_m: float, rng: np.random.Generator
) -> Counter[str]:
    reports = recording.reports
    moment = float(reports["time"].min()) + rng.uniform(240, 1080)
    truth = {
        mmsi: place
        for mmsi, place in true_positions(reports, moment).items()
        if recording.vessels[mmsi].length_m >= shortest_m
    }
    places = np.array(list(truth.values()))
    error = np.degrees(rng.normal(0, noise_m, places.shape) / earth.RADIUS_M)
    error[:, 0] /= np.cos(np.radians(places[:, 1]))
    lengths = np.array([recording.vessels[mmsi].length_m for mmsi in truth])
    ships = np.column_stack([places + error, lengths * rng.normal(1, LENGTH_NOISE, len(lengths))])
    everyone = np.unique(reports["mmsi"])
    removed = rng.choice(everyone, round(REMOVED_SHARE * len(everyone)), replace=False)
    heard = reports[
        ~np.isin(reports["mmsi"], removed) & (np.abs(reports["time"] - moment) > WITHHELD_S)
    ]
    counts = Counter[str]()
    matches = match_ships(ships, moment, Traffic(heard, recording.vessels, [extent_of(heard)]))
    for mmsi, match in zip(truth, matches, strict=True):
        is_dark = mmsi in removed
        counts.update(
            dark=int(is_dark),
            called=int(match.dark is True),
            found=int(is_dark and match.dark is True),
            lit=int(not is_dark),
            named=int(match.mmsi == mmsi),
        )
    return counts


def score(port: str, shortest_m: float, noise_m: float) -> tuple[object, ...]:
    recording, rng = read(PORTS[port]), np.random.default_rng(0)
    n = sum((trial(recording, shortest_m, noise_m, rng) for _ in range(TRIALS)), Counter[str]())
    precision, recall = n["found"] / n["called"], n["found"] / n["dark"]
    return port, shortest_m, noise_m, n["dark"], precision, recall, n["named"] / n["lit"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"DJANGO_SETTINGS_MODULE": "shipsight.settings", "SHIPSIGHT_HOME": home}
        django.setup()
    print_table(
        ["port", "shortest, m", "noise, m", "dark ships", "precision", "recall", "right MMSI"],
        (score(port, *case) for case in ((40, 30), (40, 60), (20, 30)) for port in PORTS),
    )
    print(f"\n{15_000 / median_seconds(lambda: read('first15000')):,.0f} CSV lines a second")
