"""Take in a scene, change it, and remove it."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction

from core import limits
from core.errors import InputError
from core.jobs import enqueue
from core.models import User
from core.storage import stored_names
from kb.models import ShipType
from surveillance import earth
from surveillance.models import Scene, Ship


def add_scene(
    upload: File[bytes], user: User | None, resolution_m: float | None, taken_at: datetime | None
) -> tuple[Scene, bool]:
    """The scene and whether it is new. Only the header is read here; a job does the rest."""
    with on_disk(upload) as path:
        described = _described(path, resolution_m)
        with path.open("rb") as file:
            described.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    scene = Scene.objects.filter(sha256=described.sha256).first()
    if scene and abs(scene.resolution_m - described.resolution_m) > 1e-6:
        raise InputError(
            f"This picture is already there as {scene.name}, at {scene.resolution_m:g} m a pixel. "
            "An admin must delete that scene before it can have another resolution."
        )
    if scene is None:
        default_storage.save(described.stored_name("original"), upload)
    fields = (
        "width",
        "height",
        "resolution_m",
        "crs",
        "transform",
        "west",
        "south",
        "east",
        "north",
    )
    with transaction.atomic():
        scene, is_new = Scene.objects.get_or_create(
            sha256=described.sha256,
            defaults={field: getattr(described, field) for field in fields}
            | {"name": (upload.name or "scene")[: limits.NAME_CHARACTERS], "taken_at": taken_at},
        )
        if scene.ship_count is None and (scene.job is None or scene.job.is_finished):
            scene.job = enqueue("find_ships", {"scene": scene.id}, user=user)
            scene.save(update_fields=["job"])
    if taken_at and taken_at != scene.taken_at:
        set_time(scene, taken_at)
    return scene, is_new


def _described(path: Path, resolution_m: float | None) -> Scene:
    from vision.ships.scene import BadScene, open_scene

    try:
        with open_scene(path, resolution_m) as file:
            scene = Scene(width=file.width, height=file.height, resolution_m=file.resolution_m)
            if place := file.georeference:
                scene.crs, scene.transform = place.crs, list(place.transform)
                scene.box = earth.box_around(*place.outline(file.width, file.height).T)
            return scene
    except BadScene as error:
        raise InputError(str(error)) from error


@contextmanager
def on_disk(file: File[bytes]) -> Iterator[Path]:
    """GDAL reads paths. A small upload is in memory, and a stored file may be in S3."""
    path = getattr(file.file, "name", None)
    if isinstance(path, str) and Path(path).is_absolute() and Path(path).is_file():
        yield Path(path)
        return
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        with (copy := Path(folder, "scene")).open("wb") as target:
            file.seek(0)
            shutil.copyfileobj(file, target)
        yield copy


def set_time(scene: Scene, taken_at: datetime | None) -> None:
    from surveillance.alerts.from_scenes import check_scene

    scene.taken_at = taken_at
    scene.save(update_fields=["taken_at"])
    check_scene(scene)


def set_type(ship: Ship, ship_type: ShipType | None) -> None:
    """An analyst's word, which goes before that of AIS."""
    from surveillance.alerts.from_scenes import check_scene

    ship.analyst_type = ship_type
    ship.save(update_fields=["analyst_type"])
    check_scene(ship.scene)


def delete_scene(scene: Scene) -> None:
    """With its ships and their alerts."""
    scene.delete()
    delete_files(scene)


def delete_files(scene: Scene) -> None:
    for name in list(stored_names(scene.stored_name("").rstrip("/"))):
        default_storage.delete(name)
