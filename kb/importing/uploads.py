"""Park uploaded files in the storage, where a worker on any machine can import them."""

import tarfile
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.utils import timezone

from core.errors import Gone, InputError
from core.jobs import enqueue
from core.jobs.queue import KEEP_FINISHED
from core.models import Job, User
from core.storage import stored_names
from kb.importing.containers import Member, archive_stem
from kb.importing.sources import LOOSE_FILES, Source, list_archive, refused
from kb.types.tagset import UnknownTypes


def start_import(files: Sequence[UploadedFile], user: User, **options: Any) -> Job:
    return enqueue("import_images", {"archives": park(files), **options}, user=user)


def park(files: Sequence[UploadedFile]) -> list[dict[str, Any]]:
    """Each archive is parked as it is, and the loose files together as one more."""
    archives = [file for file in files if archive_stem(file.name or "") is not None]
    loose = [file for file in files if file not in archives]
    parked = [{"name": file.name, "path": _save(file)} for file in archives]
    if loose:
        with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as bundle:
            _bundle(loose, bundle)
            parked.append({"name": f"{LOOSE_FILES}.tar", "path": _save(File(bundle))})
    _remove_abandoned()
    return parked


def store(file: File[bytes]) -> str:
    """The path of the stored file. Uploads that no job can use any more are removed first."""
    _remove_abandoned()
    return _save(file)


def list_parked(archives: Sequence[dict[str, str]], opened: ExitStack) -> list[Source]:
    """A source for each archive. Among several, a damaged one is a single refused entry."""
    if not all(default_storage.exists(parked["path"]) for parked in archives):
        raise Gone("The uploaded files are no longer kept. Upload them again.")
    sources = []
    for parked in archives:
        name, reopen = parked["name"], partial(default_storage.open, parked["path"])
        try:
            sources.append(list_archive(Member(name, 0, reopen), opened))
        except InputError as error:
            if len(archives) == 1:
                raise
            sources.append(Source(LOOSE_FILES, [refused(name, str(error))], is_damaged=True))
    return sources


@contextmanager
def removed_if_refused(archives: Sequence[dict[str, str]]) -> Iterator[None]:
    """Files that are at fault are deleted, and their job then cannot be tried again."""
    try:
        yield
    except UnknownTypes:
        raise  # The same files will do once the tagset knows the names.
    except InputError as error:
        remove(archives)
        raise Gone(str(error)) from error


def remove(archives: Sequence[dict[str, str]]) -> None:
    for parked in archives:
        default_storage.delete(parked["path"])


def _remove_abandoned() -> None:
    """A cancelled job's files stay for as long as the job may be tried again."""
    for name in stored_names("uploads"):
        with suppress(FileNotFoundError):  # Its job has just finished.
            if default_storage.get_modified_time(name) < timezone.now() - KEEP_FINISHED:
                default_storage.delete(name)


def _save(file: File[bytes]) -> str:
    return default_storage.save(f"uploads/{uuid.uuid4().hex}", file)


def _bundle(files: Sequence[UploadedFile], bundle: IO[bytes]) -> None:
    with tarfile.open(fileobj=bundle, mode="w") as tape:
        for file in files:
            entry = tarfile.TarInfo(file.name or "photo")
            entry.size = file.size or 0
            tape.addfile(entry, file)
