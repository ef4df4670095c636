"""Read Label Studio's JSON, JSON-MIN and CSV exports."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from core.errors import InputError

Path = tuple[str, ...]  # A choice, after the taxonomy's groups above it.

BOOKKEEPING = {
    "id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement",
}  # fmt: skip
IMAGE_FIELDS = ("image", "img", "photo", "picture", "image_url", "url")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".heic", ".bmp", ".gif")
# A field holds types if at least this share of its answers are types that we know.
KNOWN_SHARE = 0.25


@dataclass(frozen=True)
class Annotation:
    place: str
    order: int
    image: str
    annotator: str
    answers: dict[str, list[Path]]  # By the name of the field.
    is_skipped: bool = False
    is_ground_truth: bool = False


def read_json(tasks: Any) -> Iterator[Annotation]:
    tasks = [tasks] if isinstance(tasks, dict) else tasks
    for number, task in enumerate(tasks, start=1):
        place = f"Item {number}"
        try:
            if "data" in task:
                yield from _read_task(task, place)
            else:
                yield from read_record(task, place)
        except (AttributeError, KeyError, TypeError):
            raise InputError(f"{place} is not a task as Label Studio exports it.") from None


def read_record(record: Mapping[str, Any], place: str) -> Iterator[Annotation]:
    """A row of JSON-MIN or CSV. One without an annotator is a task that nobody has done."""
    image_field = _image_field(record, place)
    if record.get("annotator") not in (None, ""):
        answers = {
            field: _paths(_parsed(value))
            for field, value in record.items()
            if field not in BOOKKEEPING and field != image_field
        }
        order = str(record.get("annotation_id", "")).removesuffix(".0")
        yield Annotation(
            place,
            int(order) if order.isdecimal() else 0,
            record[image_field],
            _annotator(record["annotator"]),
            answers,
        )


def type_fields(
    annotations: Iterable[Annotation], is_type: Callable[[str], Any]
) -> dict[str, bool]:
    """Which of the fields name types. A project may also ask about the weather, or for notes."""
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for annotation in annotations:
        for field, paths in annotation.answers.items():
            if paths:
                answers[field].update(path[-1] for path in paths)
    verdicts = {
        field: sum(n for name, n in names.items() if is_type(name)) >= KNOWN_SHARE * names.total()
        for field, names in answers.items()
    }
    if len(verdicts) > 1 and not any(verdicts.values()):
        fields = ", ".join(sorted(verdicts))
        raise InputError(
            f"Which of these fields holds the types: {fields}? Name it as the Label Studio field."
        )
    return verdicts if any(verdicts.values()) else dict.fromkeys(verdicts, True)


def _read_task(task: Mapping[str, Any], place: str) -> Iterator[Annotation]:
    image = task["data"][_image_field(task["data"], place)]
    for annotation in task.get("annotations") or ():
        answers: dict[str, list[Path]] = defaultdict(list)
        for result in annotation.get("result") or ():
            if "from_name" in result:  # Relations between regions have none.
                answers[result["from_name"]] += _paths(result["value"])
        yield Annotation(
            place,
            int(annotation["id"]) if str(annotation.get("id")).isdecimal() else 0,
            image,
            _annotator(annotation.get("completed_by") or "unknown"),
            answers,
            is_skipped=bool(annotation.get("was_cancelled")),
            is_ground_truth=bool(annotation.get("ground_truth")),
        )


def _image_field(data: Mapping[str, Any], place: str) -> str:
    texts = {field: value for field, value in data.items() if isinstance(value, str) and value}
    for field in IMAGE_FIELDS:
        if field in texts:
            return field
    for field, value in texts.items():
        if value.lower().partition("#")[0].rstrip().endswith(PICTURE_SUFFIXES):
            return field
    raise InputError(f"{place} names no image.")


def _annotator(who: Any) -> str:
    """A bare number gets a prefix, or it would be taken for worker 2 of some other table."""
    name = str(who.get("email") or who["id"] if isinstance(who, dict) else who)
    number = name.removesuffix(".0")  # As pandas saves a column with gaps.
    return f"label-studio-{number}" if number.isdecimal() else name


def _parsed(value: Any) -> Any:
    """CSV holds anything but a single choice as JSON."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _paths(value: Any) -> list[Path]:
    if isinstance(value, str):
        return [(value.strip(),)] if value.strip() else []
    if isinstance(value, list):
        return [path for part in value for path in _paths(part)]
    if not isinstance(value, dict):
        return []
    if "taxonomy" in value:
        return [tuple(map(str, path)) for path in value["taxonomy"] if path]
    return _paths([v for key, v in value.items() if key == "choices" or key.endswith("labels")])
