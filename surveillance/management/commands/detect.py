from argparse import ArgumentParser
from dataclasses import asdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core import commands
from core.errors import InputError
from core.progress import ProgressBar
from core.tables import Unused
from kb.types.tagset import load_tree
from surveillance import geojson
from surveillance.models import NEEDS_GEOREFERENCE, Ship, bands_notice
from surveillance.times import parse_moment
from vision.satellite.bands import parse_bands

if TYPE_CHECKING:
    from surveillance.ais.matching import Traffic
    from surveillance.zones.violations import Watch


class Command(commands.Command):
    help = "Find the ships in a satellite scene and print them as GeoJSON. Nothing is stored."
    migrates_first = False  # Only AIS and zones need the database, for its types.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("scene", type=Path, help="a GeoTIFF, JPEG 2000, PNG or JPEG")
        parser.add_argument(
            "--resolution", type=float, metavar="METRES", help="of a pixel, without a georeference"
        )
        parser.add_argument(
            "--bands", metavar="R,G,B", help="such as 3,2,1, or blue,green,red,infrared"
        )
        parser.add_argument("--time", metavar="ISO", help="when it was taken; UTC without a zone")
        parser.add_argument("--ais", type=Path, metavar="FILE", help="NOAA or Danish CSV, or NMEA")
        parser.add_argument(
            "--zones",
            type=Path,
            metavar="FILE",
            help="GeoJSON, KML, KMZ, GeoPackage or zipped Shapefile",
        )

    def handle(self, *_: Any, **options: Any) -> None:
        from vision.satellite.scene import BadScene, open_scene

        self.notices: list[str] = []
        time = parse_moment(options["time"]) if options["time"] else None
        for path in filter(None, (options["ais"], options["zones"])):
            path.open("rb").close()  # A wrong name is an error even where the file is not needed.
        try:
            bands = parse_bands(options["bands"]) if options["bands"] else []
        except ValueError as error:
            raise InputError(f"--bands: {error}") from None
        traffic = watch = None
        try:
            with (
                open_scene(options["scene"], options["resolution"], bands) as scene,
                ProgressBar() as bar,
            ):
                if scene.guessed_bands and not bands:
                    self.notices.append(f"{bands_notice(scene.guessed_bands)} Use --bands.")
                if scene.georeference and options["resolution"] is not None:
                    self.notices.append(
                        "--resolution was not used: the scene's georeference gives "
                        f"{scene.resolution_m:.3g} m a pixel."
                    )
                if not scene.georeference:
                    self.notices.append(NEEDS_GEOREFERENCE)
                elif options["ais"] or options["zones"]:
                    # These are read first, so that a bad file is refused before the long part.
                    commands.migrate()
                    watch = self._watch(options["zones"], time)
                    traffic = self._traffic(options["ais"], time, bar) if options["ais"] else None
                from vision.satellite.detector import find_ships

                found = find_ships(scene, progress=partial(bar, step="Finding ships"))
        except BadScene as error:
            raise InputError(str(error)) from error
        ships = [Ship(**asdict(detection)) for detection in found]
        alerts = self._check(ships, time, traffic, watch) if watch else [[] for _ in ships]
        if watch and options["ais"] and (unknown := sum(ship.dark is None for ship in ships)):
            self.notices.append(
                f"The AIS data does not cover the place and time of {unknown} of the ships, "
                "so whether they are dark is unknown."
            )
            self.notices += sorted({s.ais_evidence.get("coverage_gap", "") for s in ships} - {""})
        features = [
            geojson.ship_feature(s, bool(options["ais"]), bool(options["zones"])) for s in ships
        ]
        if watch:
            for feature, raised in zip(features, alerts, strict=True):
                feature["properties"]["alerts"] = raised
        for notice in self.notices:
            self.stderr.write(notice, style_func=str)
        self.stdout.write("".join(geojson.collection(features, self.notices)))

    def _watch(self, path: Path | None, time: datetime | None) -> "Watch":
        from surveillance.zones.reading import read_zones
        from surveillance.zones.violations import Watch

        if path is None:
            return Watch([])
        with path.open("rb") as file:
            zones = read_zones(file, unused := Unused())
        self.notices += [f"Zones: {note}" for note in unused.notes()]
        if not any(zone.rules for zone in zones):
            self.notices.append(
                "No zone has a rule, so none forbids a ship. "
                'Give a zone a property like "forbidden": "tanker".'
            )
        if not time and any(
            rule.starts_on or rule.ends_on for zone in zones for rule in zone.rules
        ):
            self.notices.append("Rules with dates were not applied: they need --time.")
        return Watch(zones)

    def _traffic(self, path: Path, time: datetime | None, bar: ProgressBar) -> "Traffic":
        from surveillance.ais.coverage import extent_of
        from surveillance.ais.matching import Traffic
        from surveillance.ais.reading import read_ais
        from surveillance.ais.recording import Recording
        from surveillance.ais.tracks import HORIZON_S
        from surveillance.ais.vessel_types import VesselTypes

        if time is None:
            raise InputError("AIS needs the time at which the scene was taken: give --time.")
        moment = time.timestamp()
        recording = Recording(
            keep=lambda seconds: abs(seconds - moment) <= HORIZON_S, types=VesselTypes(load_tree())
        )
        with path.open("rb") as file:
            read_ais(file, recording, partial(bar, step="Megabytes of AIS"))
        counts = (f"{n:,} {what.replace('_', ' ')}" for what, n in recording.counts.items())
        self.notices += [f"AIS: {', '.join(counts)}.", *recording.notes()]
        reports = recording.reports
        return Traffic(reports, recording.vessels, [extent_of(reports)] if len(reports) else [])

    def _check(
        self, ships: list[Ship], time: datetime | None, traffic: "Traffic | None", watch: "Watch"
    ) -> list[list[dict[str, Any]]]:
        from surveillance.alerts.from_scenes import alerts_for, identify

        if traffic:
            identify(ships, time, traffic)
        return [
            [
                {"kind": alert.kind, "summary": alert.summary}
                | {key: alert.evidence[key] for key in ("zone", "rule") if key in alert.evidence}
                for alert in alerts
            ]
            for alerts in alerts_for(ships, time, watch)
        ]
