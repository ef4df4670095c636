"""Turn a folder, archive, manifest or single photo into a list of photos to import."""

import io
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from core.errors import InputError
from core.tables import TABLE_SUFFIXES
from kb.images.names import clean_name
from kb.images.store import Details
from kb.importing import archives
from kb.importing.archives import Member
from kb.importing.manifests import ROBOFLOW_TABLE, ManifestRow, read_manifest
from kb.importing.paths import match_paths

# Files that often lie beside photos. Anything else is tried as a picture, whatever its name.
SIDECAR_SUFFIXES = (
    *TABLE_SUFFIXES, ".json", ".jsonl", ".xml", ".xmp", ".md", ".yaml", ".yml",
    ".aae", ".mov", ".mp4",  # A phone's edits and live photos.
)  # fmt: skip
MANIFEST_NAME = re.compile(r"manifest( ?\(\d+\))?\.\w+")  # Browsers number a second download.
LOOSE_FILES = "upload"  # The source of the files that were uploaded outside any archive.


@dataclass(frozen=True)
class ImportEntry:
    name: str
    read: Callable[[], bytes]
    details: Details = field(default_factory=Details)
    tags: tuple[str, ...] = ()


@dataclass
class Source:
    name: str  # Without any archive suffix. It may be a type's, as in n03095699.tar.
    entries: list[ImportEntry]
    sidecars: list[str] = field(default_factory=list)
    manifests: list[Member] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # What its manifests held that was not used.
    is_damaged: bool = False  # An archive that cannot be listed: its one entry says why.


def refused(name: str, reason: str) -> ImportEntry:
    """An entry that is reported like any file that cannot be read."""
    return ImportEntry(name, partial(_refuse, reason))


def open_path(path: Path, opened: ExitStack) -> Source:
    """`list_path`, with the manifests applied."""
    source = list_path(path, opened)
    apply_manifests([source])
    return source


def list_path(path: Path, opened: ExitStack) -> Source:
    """`opened` holds the archives open until their entries have been read."""
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    name = path.resolve().name
    if path.is_dir():
        members = archives.with_inner_archives(archives.folder_members(path), opened)
        # A folder's manifest.csv can be named as the path, so it is used only then.
        return _source(name, members, lambda file_name: file_name == ROBOFLOW_TABLE)
    file = archives.file_member(path, path.name)
    if archives.archive_stem(name) is not None:
        return list_archive(file, opened)
    if name.lower().endswith(TABLE_SUFFIXES):
        rows, notes = read_manifest(path, path.name)
        return Source(path.stem, _listed_files(path.absolute().parent, rows, opened), notes=notes)
    return Source(path.resolve().parent.name, [ImportEntry(file.name, file.read)])


def list_archive(archive: Member, opened: ExitStack) -> Source:
    outer = archives.archive_members(archive, opened)
    members = archives.with_inner_archives(iter(outer), opened)
    return _source(archives.archive_stem(archive.name) or archive.name, members, _is_manifest)


def apply_manifests(sources: Sequence[Source]) -> None:
    """Give the entries the tags and details that the sources' manifests list for them."""
    listed: dict[tuple[int, int], list[ManifestRow]] = defaultdict(list)
    absent: dict[int, list[ImportEntry]] = defaultdict(list)
    for number, source in enumerate(sources):
        for manifest in source.manifests:
            rows, notes = read_manifest(io.BytesIO(manifest.read()), manifest.name)
            source.notes += notes
            folder = posixpath.dirname(manifest.name)
            places = _paths_in_scope(folder, source, sources)
            keys = list(places.values())
            matches = match_paths((row.path for row in rows), list(places))
            for row in rows:
                if isinstance(match := matches[row.path], int):
                    listed[keys[match]].append(row)
                else:
                    absent[number].append(refused(clean_name(f"{folder}/{row.path}"), match))
    for number, source in enumerate(sources):
        source.entries = [
            _with_row(entry, row) if row else entry
            for position, entry in enumerate(source.entries)
            for row in listed.get((number, position), [None])
        ] + absent[number]


def _paths_in_scope(
    folder: str, own_source: Source, sources: Sequence[Source]
) -> dict[str, tuple[int, int]]:
    """The source's number and the entry's position, by path, for a manifest in this folder.

    It describes the photos below it. If there are none, or it was chosen by itself, it also
    describes those that came with it.
    """
    prefix = f"{folder}/" if folder else ""
    has_photos = any(entry.name.startswith(prefix) for entry in own_source.entries)
    covers_other_sources = not own_source.entries or (own_source.name == LOOSE_FILES and not folder)
    places: dict[str, tuple[int, int]] = {}
    for number, source in enumerate(sources):
        for position, entry in enumerate(
            source.entries if source is own_source or covers_other_sources else ()
        ):
            if source is not own_source:
                places[f"{source.name}/{entry.name}"] = number, position
            elif entry.name.startswith(prefix) or not has_photos:
                places[entry.name.removeprefix(prefix)] = number, position
    return places


def _is_manifest(file_name: str) -> bool:
    is_table = file_name.endswith(TABLE_SUFFIXES)
    return is_table and (file_name == ROBOFLOW_TABLE or bool(MANIFEST_NAME.fullmatch(file_name)))


def _source(name: str, members: Iterable[Member], is_manifest: Callable[[str], bool]) -> Source:
    source = Source(name, [])
    for member in members:
        if is_manifest(posixpath.basename(member.name).lower()):
            source.manifests.append(member)
        elif member.name.lower().endswith(SIDECAR_SUFFIXES):
            source.sidecars.append(member.name)
        elif archives.archive_stem(member.name) is not None:
            source.entries.append(refused(member.name, "It is not a whole zip or tar archive."))
        else:
            source.entries.append(ImportEntry(member.name, member.read))
    return source


def _listed_files(folder: Path, rows: list[ManifestRow], opened: ExitStack) -> list[ImportEntry]:
    """The listed files. One that is not at its path is looked for below the manifest's folder."""
    paths = {each.path: folder / each.path.replace("\\", "/") for each in rows}
    nearby: list[ImportEntry] = []
    if not all(_exists(path) for name, path in paths.items() if "://" not in name):
        with suppress(InputError):  # An unreadable folder: the files are then reported as missing.
            members = archives.with_inner_archives(archives.folder_members(folder), opened)
            nearby = _source("", members, _is_manifest).entries
    matches = match_paths(paths, [entry.name for entry in nearby]) if nearby else {}

    def entry(row: ManifestRow) -> ImportEntry:
        path = paths[row.path]
        if "://" in row.path:
            return refused(row.path, "URLs are not fetched. Download the photo.")
        if nearby and not _exists(path):
            match = matches[row.path]
            if isinstance(match, str):
                return refused(clean_name(row.path), match)
            return _with_row(nearby[match], row)
        name = path.relative_to(folder).as_posix() if path.is_relative_to(folder) else row.path
        file = archives.file_member(path, name)
        return ImportEntry(file.name, file.read, row.details, row.tags)

    return list(map(entry, rows))


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # Such as a name that is too long.
        return False


def _with_row(entry: ImportEntry, row: ManifestRow) -> ImportEntry:
    return replace(entry, details=row.details, tags=row.tags)


def _refuse(reason: str) -> NoReturn:
    raise InputError(reason)
