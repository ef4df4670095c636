"""What a search asks, and how it is read from a URL or a form. Light enough to load at start."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from django.utils.http import urlencode
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from core import limits
from core.errors import InputError
from core.web.api import validated
from learning.tree import TypeTree

MODES = ("hybrid", "lsa", "visual")
MOST_RESULTS = 200
DEEPEST_OFFSET = 10_000
MOST_LISTED = 500
LARGEST_ID = 2**63 - 1


@dataclass(frozen=True)
class Query:
    text: str = ""
    image: bytes | None = None
    image_id: int | None = None
    k: int = 5
    offset: int = 0
    mode: str = "hybrid"
    among: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    narrow: str = ""
    like: tuple[int, ...] = ()
    unlike: tuple[int, ...] = ()
    explain: bool = False

    def __post_init__(self) -> None:
        if self.image is not None and self.image_id is not None:
            raise InputError("Give image or image_id, not both.")
        if not self.text and self.image is None and self.image_id is None:
            raise InputError("Give a text, an image or an image_id to search with.")
        if self.narrow and not self.text:
            raise InputError("narrow chooses among a text's results, so give a text too.")

    def as_url_query(self) -> str:
        """All that differs from the defaults. `photo=1` stands in for an uploaded photo."""
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "image"}
        return urlencode(
            {
                name: ",".join(map(str, value)) if isinstance(value, tuple) else value
                for name, value in values.items()
                if value != getattr(Query, name)
            }
            | ({"photo": 1} if self.image else {})
        )


@extend_schema_field(str)
class CommaSeparated(serializers.ListField):
    """`a,b`, the parameter repeated, or a JSON list."""

    def __init__(self, child: serializers.Field, help_text: str) -> None:
        super().__init__(child=child, required=False, help_text=help_text)

    def to_internal_value(self, data: Any) -> Any:
        joined = ",".join(map(str, data)) if isinstance(data, list) else str(data)
        items = dict.fromkeys(filter(None, map(str.strip, joined.split(","))))
        if len(items) > MOST_LISTED:
            raise serializers.ValidationError(f"List at most {MOST_LISTED}.")
        return tuple(super().to_internal_value(list(items)))


def image_id_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=LARGEST_ID, **options)


def among_field() -> CommaSeparated:
    return CommaSeparated(
        serializers.CharField(max_length=80),
        "Comma-separated slugs. The class is the likeliest of these, and is never null.",
    )


class QuerySerializer(serializers.Serializer[Any]):
    text = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=limits.TEXT_CHARACTERS,
        help_text="A description. With a picture too, the picture re-ranks the text's results.",
    )
    image_id = image_id_field(
        required=False, allow_null=True, help_text="A catalogue image, left out of its results."
    )
    k = serializers.IntegerField(
        default=5, min_value=1, max_value=MOST_RESULTS, help_text="The number of results."
    )
    offset = serializers.IntegerField(
        default=0, min_value=0, max_value=DEEPEST_OFFSET, help_text="How many results to skip."
    )
    mode = serializers.ChoiceField(MODES, default="hybrid", help_text="What ranks the results.")
    among = among_field()
    types = CommaSeparated(
        serializers.CharField(max_length=80),
        "Comma-separated slugs. Only images of these types, voted or predicted, are returned.",
    )
    narrow = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=80,
        help_text="A slug. Keeps those of the text's best results that have this very type.",
    )
    like = CommaSeparated(image_id_field(), "Comma-separated image ids: more like these.")
    unlike = CommaSeparated(image_id_field(), "Comma-separated image ids: less like these.")
    explain = serializers.BooleanField(default=False, help_text="Add the reasons for the answer.")


class UploadQuerySerializer(QuerySerializer):
    image = serializers.FileField(required=False, help_text="A photo. It is not stored.")


def check_slugs(tree: TypeTree, parameter: str, slugs: Sequence[str]) -> None:
    if unknown := [slug for slug in slugs if slug not in tree]:
        raise InputError(f"{parameter}: no type has the slug {', '.join(unknown)}.")


def read_query(parameters: Mapping[str, Any]) -> Query:
    """Raises DRF's ValidationError for a bad field, and InputError for a bad combination."""
    values = validated(UploadQuerySerializer, parameters)
    if upload := values.get("image"):
        limits.check_size("The photo", upload.size, limits.PHOTO_BYTES)
        values["image"] = upload.read()
    return Query(**values)
