"""Open a scene's file, and delete its stored files."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from core.errors import InputError
from core.storage import stored_names
from surveillance.models import Scene

if TYPE_CHECKING:
    from vision.satellite.scene import SceneFile

FILE_IS_GONE = "The scene's file is no longer there. Upload it again."


@contextmanager
def open_file(
    path: Path, resolution_m: float | None, bands: Sequence[int]
) -> Iterator["SceneFile"]:
    """`open_scene`, with an InputError for a fault that shows while it is opened or read."""
    from vision.satellite.scene import BadScene, open_scene

    try:
        with open_scene(path, resolution_m, bands) as file:
            yield file
    except BadScene as error:
        raise InputError(str(error)) from error


@contextmanager
def on_disk(file: File[bytes]) -> Iterator[Path]:
    """A path for GDAL, though a small upload is in memory and a stored file may be in S3."""
    path = getattr(file.file, "name", None)
    if isinstance(path, str) and Path(path).is_absolute() and Path(path).is_file():
        yield Path(path)
        return
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        with (copy := Path(folder, "scene")).open("wb") as target:
            file.seek(0)
            shutil.copyfileobj(file, target)
        yield copy


def delete_files(scene: Scene) -> None:
    for name in list(stored_names(scene.stored_name("").rstrip("/"))):
        default_storage.delete(name)
