"""Turn a folder, archive, manifest or single photo into a list of photos to import."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from core.errors import InputError
from core.tables import TABLE_SUFFIXES
from kb import containers
from kb.containers import Member
from kb.images import Details
from kb.manifests import Listing, read_manifest
from kb.names import clean_name

# Files that often lie beside photos. Anything else is tried as a picture, whatever its name.
SIDECAR_SUFFIXES = (
    *TABLE_SUFFIXES, ".json", ".jsonl", ".xml", ".xmp", ".md", ".yaml", ".yml",
    ".aae", ".mov", ".mp4",  # A phone's edits and live photos.
)  # fmt: skip
MANIFEST_NAMES = tuple(f"manifest{suffix}" for suffix in TABLE_SUFFIXES)


@dataclass(frozen=True)
class Entry:
    name: str
    read: Callable[[], bytes]
    details: Details = field(default_factory=Details)
    tags: tuple[str, ...] = ()


@dataclass
class Source:
    name: str  # Without any archive suffix. It may be a type's, as in n03095699.tar.
    entries: list[Entry]
    sidecars: list[str] = field(default_factory=list)


def open_path(path: Path, opened: ExitStack) -> Source:
    """`opened` holds the archives open until their entries have been read."""
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    name = path.resolve().name
    if path.is_dir():
        return _source(
            name, containers.with_inner_archives(containers.folder_members(path), opened)
        )
    file = containers.file_member(path, path.name)
    if containers.archive_stem(name) is not None:
        return open_archive(file, opened)
    if name.lower().endswith(TABLE_SUFFIXES):
        return Source(path.stem, [_beside(path, listing) for listing in read_manifest(path)])
    return Source(path.resolve().parent.name, [Entry(file.name, file.read)])


def open_archive(archive: Member, opened: ExitStack) -> Source:
    """Files called manifest.csv, or the like, describe the photos round them."""
    outer = containers.archive_members(archive, opened)
    members = list(containers.with_inner_archives(iter(outer), opened))
    manifests = [m for m in members if m.name.rpartition("/")[2].lower() in MANIFEST_NAMES]
    name = containers.archive_stem(archive.name) or archive.name
    source = _source(name, (member for member in members if member not in manifests))
    listed: dict[str, list[Listing]] = defaultdict(list)
    for manifest in manifests:
        folder = manifest.name.rpartition("/")[0]
        for listing in read_manifest(io.BytesIO(manifest.read())):
            listed[clean_name(f"{folder}/{listing.path}")].append(listing)
    absent = sorted(listed.keys() - {entry.name for entry in source.entries})
    source.entries = [
        replace(entry, details=listing.details, tags=listing.tags) if listing else entry
        for entry in source.entries
        for listing in listed.get(entry.name, [None])
    ]
    lacking = partial(_refuse, "The manifest lists it, but it was not among the files.")
    source.entries += [Entry(name, lacking) for name in absent]
    return source


def _source(name: str, members: Iterable[Member]) -> Source:
    source = Source(name, [])
    for member in members:
        if member.name.lower().endswith(SIDECAR_SUFFIXES):
            source.sidecars.append(member.name)
        else:
            source.entries.append(Entry(member.name, member.read))
    return source


def _beside(manifest: Path, listing: Listing) -> Entry:
    if "://" in listing.path:
        return Entry(listing.path, partial(_refuse, "URLs are not fetched. Download the photo."))
    folder = manifest.absolute().parent
    path = folder / listing.path.replace("\\", "/")
    name = path.relative_to(folder).as_posix() if path.is_relative_to(folder) else listing.path
    file = containers.file_member(path, name)
    return Entry(file.name, file.read, listing.details, listing.tags)


def _refuse(reason: str) -> NoReturn:
    raise InputError(reason)
