"""The job that finds a stored scene's ships and cuts its tiles."""

from dataclasses import asdict
from functools import partial
from typing import Any

from django.core.files.storage import default_storage

from core.errors import InputError
from core.jobs import Run
from surveillance.alerts.from_scenes import check_scene
from surveillance.models import Scene, Ship
from surveillance.scenes.files import delete_files, on_disk
from surveillance.scenes.tiles import cut_tiles
from vision.ships.detector import find_ships
from vision.ships.scene import BadScene, open_scene


def find_and_check(run: Run) -> dict[str, Any]:
    scene = Scene.objects.filter(id=run.args["scene"]).first()
    if scene and scene.ship_count is None:
        _find(scene, run)
        if not Scene.objects.filter(sha256=scene.sha256).exists():
            delete_files(scene)  # It was deleted while its tiles were being cut.
    if (scene := Scene.objects.filter(id=run.args["scene"]).first()) is None:
        raise InputError("The scene has been deleted.")
    run.progress(0, 0, "Checking AIS and zones")
    return {
        "ships": scene.ship_count,
        "alerts": check_scene(scene),
        "url": scene.get_absolute_url(),
    }


def _find(scene: Scene, run: Run) -> None:
    try:
        with (
            default_storage.open(scene.stored_name("original")) as stored,
            on_disk(stored) as path,
            open_scene(path, scene.resolution_m) as file,
        ):
            found = find_ships(file, progress=partial(run.progress, note="Finding ships"))
            cut_tiles(scene, file, partial(run.progress, note="Cutting tiles"))
    except BadScene as error:
        raise InputError(str(error)) from error
    with run.fenced():
        if Scene.objects.filter(id=scene.id, ship_count=None).update(ship_count=len(found)):
            ships = [Ship(scene=scene, **asdict(detection)) for detection in found]
            Ship.objects.bulk_create(ships, batch_size=500)
