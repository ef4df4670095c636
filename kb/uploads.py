"""Park uploaded files in the storage, where a worker on any machine can import them."""

import tarfile
import tempfile
import uuid
from collections.abc import Sequence
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile

from core.jobs import enqueue
from core.models import Job, User
from kb.containers import archive_stem


def start_import(files: Sequence[UploadedFile], user: User, **options: Any) -> Job:
    """Each archive is parked as it is, and the loose files together as one more."""
    archives = [file for file in files if archive_stem(file.name or "") is not None]
    loose = [file for file in files if file not in archives]
    parked = [{"name": file.name, "path": _park(file)} for file in archives]
    if loose:
        with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as bundle:
            _bundle(loose, bundle)
            parked.append({"name": "upload.tar", "path": _park(File(bundle))})
    return enqueue("import_images", {"archives": parked, **options}, user=user)


def _park(file: File[bytes]) -> str:
    return default_storage.save(f"uploads/{uuid.uuid4().hex}", file)


def _bundle(files: Sequence[UploadedFile], bundle: IO[bytes]) -> None:
    with tarfile.open(fileobj=bundle, mode="w") as tape:
        for file in files:
            entry = tarfile.TarInfo(file.name or "photo")
            entry.size = file.size or 0
            tape.addfile(entry, file)
