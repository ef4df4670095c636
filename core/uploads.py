"""Keep uploaded files in the storage until their job, on any machine, has used them."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from django.core.files import File
from django.core.files.storage import default_storage
from django.utils import timezone

from core.errors import Gone, InputError
from core.jobs import Run
from core.jobs.queue import KEEP_FINISHED
from core.storage import stored_names


def store(file: File[bytes]) -> str:
    """The path of the stored file. Uploads that no job can use any more are removed first."""
    _remove_abandoned()
    return default_storage.save(f"uploads/{uuid.uuid4().hex}", file)


@contextmanager
def consumed(
    run: Run, paths: Sequence[str], if_missing: str, keep_on: tuple[type[InputError], ...] = ()
) -> Iterator[None]:
    """Delete a job's files after its last turn, or once it refuses them with an `InputError`.

    A refused job cannot be tried again. After any other failure the files stay for a retry.
    """
    try:
        if not all(map(default_storage.exists, paths)):
            raise InputError(if_missing)
        yield
    except keep_on:
        raise
    except InputError as error:
        remove(paths)
        raise Gone(str(error)) from error
    if not run.goes_on:
        remove(paths)


def remove(paths: Sequence[str]) -> None:
    for path in paths:
        default_storage.delete(path)


def _remove_abandoned() -> None:
    """A cancelled job's files stay for as long as the job may be tried again."""
    for name in stored_names("uploads"):
        with suppress(FileNotFoundError):  # Its job has just finished.
            if default_storage.get_modified_time(name) < timezone.now() - KEEP_FINISHED:
                default_storage.delete(name)
