"""Import a table of votes or a Label Studio export. The whole file is checked first."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import IO, Any

from core import limits
from core.database.locks import reload, write_lock
from core.errors import InputError
from core.progress import Progress
from core.tables import Unused, open_text, read_table
from kb.images.names import find_images
from kb.models import ShipType, Sighting
from kb.types.tagset import TypeNames, save_type
from learning.names import name_key
from tagging.annotators import annotator_ids, check_name
from tagging.casting import NO_SHIP_WORDS, StoredVote, VoteKey
from tagging.exchange import label_studio
from tagging.exchange.bulk_votes import store_imported
from tagging.exchange.label_studio import Annotation
from tagging.models import SOURCE_PREFIX, Verdict, Via
from tagging.review import rulings
from tagging.review.merging import current_types

JSON_BYTES = limits.GIGABYTE  # It is read whole.
COLUMNS = ("image", "annotator", "tag")
ALIASES = {
    "image": ("file", "filename", "file name", "image name", "photo", "item", "task", "path"),
    "annotator": ("worker", "user", "author", "rater", "labeller", "labeler"),
    "tag": ("tags", "label", "type", "class", "ship type"),
}
VERDICTS = {
    **dict.fromkeys(NO_SHIP_WORDS, Verdict.NOT_A_SHIP),
    **dict.fromkeys(("skip", "skipped"), Verdict.SKIP),
}
SHOWN_PROBLEMS = 5
NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")  # JSON can spell what no database will store.


@dataclass
class VoteFile:
    """A file's votes, still by name."""

    votes: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    places: dict[str, str] = field(default_factory=dict)  # Where each image is first named.
    groups: dict[str, str] = field(default_factory=dict)  # The name above each, in a taxonomy.
    ground_truth: dict[str, set[str]] = field(default_factory=dict)  # By image.
    problems: list[str] = field(default_factory=list)


def import_votes(
    file: IO[bytes],
    create_types: bool = False,
    skip_missing: bool = False,
    fields: Iterable[str] = (),
    progress: Progress | None = None,
) -> dict[str, Any]:
    names = TypeNames()
    parsed = _read(file, names, list(fields))
    images = _find_images(parsed, skip_missing)
    votes = {key: tags for key, tags in parsed.votes.items() if key[0] in images}
    if not votes:
        raise InputError("The file holds no votes on images of the catalogue.")
    for annotator in {annotator for _, annotator in votes}:
        check_name(annotator)
    gold = {images[name]: named for name, named in parsed.ground_truth.items() if name in images}
    tags = {tag for named in (*votes.values(), *gold.values()) for tag in named}
    verdicts = {tag: VERDICTS[name_key(tag)] for tag in tags if name_key(tag) in VERDICTS}
    new = {tag for tag in tags - verdicts.keys() if not names.find(tag)}
    types = names.resolve(tags - verdicts.keys(), create_types)
    for tag in sorted(new & parsed.groups.keys()):
        _place_below(types[tag], parsed.groups[tag], names)
    people = annotator_ids(annotator for _, annotator in votes)

    # Two names may be one image, and two spellings one person.
    merged: dict[VoteKey, set[str]] = defaultdict(set)
    for (image, annotator), named in votes.items():
        merged[images[image], people[annotator]] |= named
    sources = {id for name, id in people.items() if name.startswith(SOURCE_PREFIX)}
    to_store = {}
    for key, named in merged.items():
        ids = frozenset(types[tag].id for tag in named if tag in types)
        verdict = Verdict.TAGS if ids else min(verdicts[tag] for tag in named)
        to_store[key] = StoredVote(verdict, ids, Via.SOURCE if key[1] in sources else Via.TABLE)
    counts = store_imported(to_store, set(types.values()), progress=progress)
    if kept := counts.pop("kept"):
        parsed.problems.append(f"{kept} votes were left as their authors cast them in Shipsight.")
    if deleted := counts.pop("deleted"):
        parsed.problems.append(f"{deleted} votes were on images deleted during the import.")
    for image_id, named in gold.items():
        if not all(verdicts.get(tag) == Verdict.SKIP for tag in named):
            _rule_if_open(image_id, [types[tag] for tag in sorted(named) if tag in types])
    return {**counts, "new_types": len({types[tag].id for tag in new}), "problems": parsed.problems}


def _read(file: IO[bytes], names: TypeNames, fields: list[str]) -> VoteFile:
    if _is_json(file):
        limits.check_size("The JSON file", file.seek(0, 2), JSON_BYTES)
        with open_text(file) as text:
            try:
                tasks = json.load(text)
            except (json.JSONDecodeError, RecursionError) as error:
                raise InputError(f"The file is not valid JSON: {error}.") from None
        return _from_annotations(label_studio.read_json(tasks), names, fields)
    first = None
    with suppress(InputError):  # Any fault of the file shows again when it is read in full.
        first = next(read_table(file, ("annotation_id", "annotator")), None)
    if first is None:
        return _from_table(file, names)
    rows = read_table(file, ("annotation_id", "annotator"))
    records = (a for row in rows for a in label_studio.read_record(row, f"Line {row.line}"))
    return _from_annotations(records, names, fields)


def _is_json(file: IO[bytes]) -> bool:
    file.seek(0)
    # Without byte-order marks and nulls, a bracket is the same in UTF-8 and UTF-16.
    start = file.read(4096).translate(None, b"\0\xef\xbb\xbf\xfe\xff")
    return bool(re.match(rb'\s*(\[\s*[{\]]|\{\s*")', start))


def _from_table(file: IO[bytes], names: TypeNames) -> VoteFile:
    @cache
    def tags_in(cell: str) -> list[str]:
        parts = [part.strip() for part in re.split(r"[;|,\n]", cell) if part.strip()]
        return [cell] if names.find(cell) or not parts else parts

    parsed, unused = VoteFile(), Unused()
    for row in read_table(file, COLUMNS, ALIASES, unused=unused):
        if not row["tag"]:
            unused.add_row(f"Line {row.line}", "It has no tag.")
        elif empty := [column for column in COLUMNS if not row[column]]:
            raise InputError(f"Line {row.line} has no {empty[0]}.")
        else:
            parsed.votes[row["image"], row["annotator"]].update(tags_in(row["tag"]))
            if row["image"] not in parsed.places:
                parsed.places[row["image"]] = f"Line {row.line}"
    parsed.problems += unused.notes()
    return parsed


def _from_annotations(found: Iterator[Annotation], names: TypeNames, fields: list[str]) -> VoteFile:
    annotations = sorted(found, key=lambda annotation: annotation.order)
    if fields:
        present = {name for annotation in annotations for name in annotation.answers}
        if absent := set(map(name_key, fields)) - set(map(name_key, present)):
            raise InputError(
                f"No field is called '{min(absent)}'. There are: {', '.join(sorted(present))}."
            )
        used = {name: name_key(name) in map(name_key, fields) for name in present}
    else:
        used = label_studio.type_fields(annotations, names.find)
    parsed = VoteFile()
    if ignored := sorted(name for name, is_used in used.items() if not is_used):
        parsed.problems.append(f"These fields were not read as types: {', '.join(ignored)}.")
    chosen = [
        [path for name, paths in annotation.answers.items() if used.get(name) for path in paths]
        for annotation in annotations
    ]
    parsed.groups = {p[-1]: p[-2] for paths in chosen for p in paths if len(p) > 1}
    for annotation, paths in zip(annotations, chosen, strict=True):
        key, tags = (annotation.image, annotation.annotator), {path[-1] for path in paths}
        if NOT_TEXT.search("".join([*key, *tags])):
            raise InputError(f"{annotation.place} has a name with a broken or null character.")
        parsed.places.setdefault(annotation.image, annotation.place)
        if annotation.is_skipped:
            parsed.votes.setdefault(key, {Verdict.SKIP.value})
        elif tags:  # A person's later annotation replaces their earlier one.
            parsed.votes[key] = (
                tags - {parsed.groups[t] for t in tags if parsed.groups.get(t, t) != t} or tags
            )
            if annotation.is_ground_truth:
                parsed.ground_truth[annotation.image] = parsed.votes[key]
    return parsed


def _find_images(parsed: VoteFile, skip_missing: bool) -> dict[str, int]:
    found = find_images(image for image, _ in parsed.votes)
    faults = [
        f"{place}: {found[name]}"
        for name, place in parsed.places.items()
        if isinstance(found.get(name), InputError)
    ]
    more = [f"{len(faults) - SHOWN_PROBLEMS} more names fail."] * (len(faults) > SHOWN_PROBLEMS)
    faults = faults[:SHOWN_PROBLEMS] + more
    if faults and not skip_missing:
        ending = "Nothing was imported. To import the rest, choose to skip missing images."
        raise InputError(" ".join([*faults, ending]))
    parsed.problems += faults
    return {name: id for name, id in found.items() if isinstance(id, int)}


@write_lock()
def _rule_if_open(image_id: int, types: list[ShipType]) -> None:
    if Sighting.objects.filter(id=image_id, ruling=None).exists():
        rulings.rule(image_id, current_types(types), None, gold=True)


@write_lock()
def _place_below(ship_type: ShipType, group: str, names: TypeNames) -> None:
    """A taxonomy's "Cargo" is our cargo ship."""
    spellings = (group, f"{group} ship", f"{group} vessel")
    parent = next(filter(None, map(names.find, spellings)), None)
    if parent and parent != ship_type and parent.parent_id != ship_type.id:
        reload(ship_type)
        ship_type.parent, ship_type.is_condition = parent, parent.is_condition
        save_type(ship_type)
