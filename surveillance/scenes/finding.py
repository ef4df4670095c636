"""The job that finds a stored scene's ships and cuts its tiles."""

from dataclasses import asdict, fields
from functools import partial
from typing import Any

import shapely
from django.core.files.storage import default_storage

from core.database.locks import write_lock
from core.errors import Gone
from core.jobs import Run
from surveillance.alerts.from_scenes import check_scene
from surveillance.models import AlertAction, AlertEvent, Scene, Ship
from surveillance.scenes.files import FILE_IS_GONE, delete_files, on_disk, open_file
from surveillance.scenes.tiles import cut_tiles
from vision.satellite.detection import Detection
from vision.satellite.detector import find_ships

DELETED = "The scene has been deleted."
BY_CHECKS = (AlertAction.WITHDRAWN, AlertAction.RAISED)


def find_and_check(run: Run) -> dict[str, Any]:
    """A cancelled job stores no ships. Once they are stored, their check cannot be cancelled."""
    if (scene := Scene.objects.filter(id=run.args["scene"]).first()) is None:
        raise Gone(DELETED)
    if scene.ship_count is None:
        run.report({"problems": ["The search did not finish, so no ships were stored."]})
        try:
            _find(scene, run)
        finally:
            if not Scene.objects.filter(sha256=scene.sha256).exists():
                delete_files(scene)  # It was deleted while its tiles were being cut.
    if (scene := Scene.objects.filter(id=scene.id).first()) is None:
        raise Gone(DELETED)
    return {
        "ships": scene.ship_count,
        "alerts": check_scene(scene),
        "url": scene.get_absolute_url(),
        "problems": [scene.notice] if scene.notice else [],
    }


def _find(scene: Scene, run: Run) -> None:
    if not default_storage.exists(scene.stored_name("original")):
        raise Gone(FILE_IS_GONE)
    with (
        default_storage.open(scene.stored_name("original")) as stored,
        on_disk(stored) as path,
        open_file(path, scene.resolution_m, scene.bands) as file,
    ):
        found = find_ships(file, progress=partial(run.progress, note="Finding ships"))
        cut_tiles(scene, file, partial(run.progress, note="Cutting tiles"))
        bands = {"band_count": file.band_count, "guessed_bands": file.guessed_bands}
    with run.fenced():
        # If other bands were named meanwhile, the job that this started stores the ships.
        unchanged = Scene.objects.filter(id=scene.id, ship_count=None, bands=scene.bands)
        if unchanged.select_for_update():
            count = _store(scene, found)
            unchanged.update(ship_count=count, **bands)


def _store(scene: Scene, found: list[Detection]) -> int:
    """Returns how many ships the scene now has.

    A ship that is found again, with other bands, keeps its row. So does one that is not, if a
    person has typed it or reviewed one of its alerts.
    """
    ships = [Ship(scene=scene, **asdict(detection)) for detection in found]
    earlier = dict(scene.ships.values_list("id", "pixel_box"))
    ids, boxes = list(earlier), shapely.STRtree([shapely.box(*box) for box in earlier.values()])
    for ship in ships if earlier else ():
        box = shapely.box(*ship.pixel_box)
        near = [i for i in boxes.query(box.centroid).tolist() if ids[i] in earlier]
        if near:
            ship.id = ids[min(near, key=lambda i: boxes.geometries[i].hausdorff_distance(box))]
            del earlier[ship.id]
    with write_lock():
        reviewed = AlertEvent.objects.filter(alert__ship__scene=scene).exclude(action__in=BY_CHECKS)
        lost = scene.ships.filter(id__in=earlier, analyst_type=None)
        lost.exclude(id__in=reviewed.values("alert__ship")).delete()
        measures = [field.name for field in fields(Detection)]
        Ship.objects.bulk_update([ship for ship in ships if ship.id], measures, batch_size=100)
        Ship.objects.bulk_create([ship for ship in ships if not ship.id], batch_size=500)
        return scene.ships.count()
