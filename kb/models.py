"""Articles, types, images, sightings and vessels."""

import math
from typing import TYPE_CHECKING

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from core import limits

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

VERDICTS = ("not-a-ship", "skip")  # Tables of votes write these where a slug would stand.


class Article(models.Model):
    """Cleaned Wikipedia text. One that no type links to still teaches the LSA space."""

    title = models.CharField(max_length=300, unique=True)
    text = models.TextField()
    url = models.URLField(max_length=1000, blank=True)
    revision = models.BigIntegerField(null=True)
    updated_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.title

    @property
    def permanent_url(self) -> str:
        """The very revision that was fetched, where it is known."""
        if not (self.url and self.revision):
            return self.url
        return f"{self.url}{'&' if '?' in self.url else '?'}oldid={self.revision}"


class ShipType(models.Model):
    slug = models.SlugField(max_length=80, unique=True)
    # Permanent names, by which prompts, the ontology and AIS codes refer to the type: its first
    # slug, then the keys of the types that were merged into it. No two types share one.
    keys = models.JSONField(default=list, editable=False, blank=True)
    label = models.CharField(max_length=80)
    parent = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="children"
    )
    synonyms = models.JSONField(default=list, blank=True)
    definition = models.CharField(max_length=500, blank=True)
    wordnet_id = models.CharField(
        "WordNet id",
        max_length=9,
        blank=True,
        validators=[RegexValidator(r"^n\d{8}\Z", "Write it as ImageNet does: n03095699.")],
    )
    wikipedia_title = models.CharField("Wikipedia title", max_length=300, blank=True)
    is_condition = models.BooleanField(default=False)
    article = models.ForeignKey(
        Article, models.SET_NULL, null=True, blank=True, related_name="types"
    )

    class Meta:
        verbose_name = "type"

    def __str__(self) -> str:
        return self.label

    def get_absolute_url(self) -> str:
        return f"/types/{self.slug}/"

    def _slug_twin(self) -> str | None:
        """A verdict or another type's slug that tables cannot tell from this slug."""
        from learning.names import name_key  # It loads `regex`, which most commands do not need.

        others = ShipType.objects.exclude(pk=self.pk).values_list("slug", flat=True)
        return next((s for s in (*VERDICTS, *others) if name_key(s) == name_key(self.slug)), None)

    def clean(self) -> None:
        # SQLite's own comparison knows the case of ASCII letters only.
        labels = ShipType.objects.exclude(pk=self.pk).values_list("label", flat=True)
        if self.label.casefold() in map(str.casefold, labels):
            raise ValidationError({"label": "Another type already has this label."})
        is_new_slug = not ShipType.objects.filter(pk=self.pk, slug=self.slug).exists()
        if is_new_slug and (twin := self._slug_twin()):
            raise ValidationError({"slug": f"Tables would confuse it with {twin}, which exists."})
        above = self.parent
        while above is not None:
            if above.pk == self.pk:
                raise ValidationError({"parent": "A type cannot lie below itself."})
            above = above.parent
        if self.parent and self.parent.is_condition != self.is_condition:
            raise ValidationError({"parent": "Conditions and other types cannot be nested."})
        if self.pk and self.children.exclude(is_condition=self.is_condition).exists():
            raise ValidationError({"is_condition": "Move the types below this one first."})

    @property
    def text(self) -> str:
        """What an image of this type is linked to: the article, or else the definition."""
        return self.article.text if self.article else self.definition or self.label


class Image(models.Model):
    """A photo, identified by its content. `name` is the first that it was imported under."""

    sha256 = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=limits.NAME_CHARACTERS)
    format = models.CharField(max_length=10, default="JPEG")
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    # A small, plain JPEG serves as its own picture and thumbnail.
    has_picture_file = models.BooleanField(default=False)
    has_thumbnail_file = models.BooleanField(default=False)
    perceptual_hash = models.BigIntegerField(default=0)
    caption = models.TextField(blank=True)
    source = models.TextField(blank=True)
    author = models.TextField(blank=True)
    licence = models.TextField(blank=True)
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)
    taken_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/images/{self.id}/"

    @property
    def original_url(self) -> str:
        return file_url(self.sha256, "original")

    @property
    def image_url(self) -> str:
        return file_url(self.sha256, "picture")

    @property
    def thumbnail_url(self) -> str:
        return file_url(self.sha256, "thumbnail")

    @property
    def source_url(self) -> str:
        """The source, if it is safe to link to."""
        return self.source if self.source.lower().startswith(("http://", "https://")) else ""

    def stored_name(self, kind: str) -> str:
        """Where the storage keeps the original, the picture or the thumbnail."""
        if kind == "thumbnail" and not self.has_thumbnail_file:
            kind = "picture"
        if kind == "picture" and not self.has_picture_file:
            kind = "original"
        return f"{kind}s/{self.sha256[:2]}/{self.sha256}"

    def open_picture(self, kind: str = "picture", max_side: int | None = None) -> "Picture":
        """The decoded file; by default, the pixels that a browser gets."""
        from vision.decoding.decode import decode

        with default_storage.open(self.stored_name(kind)) as file:
            return decode(file.read(), max_side)


class ImageAlias(models.Model):
    """Every name that an image was imported under, its first included."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="aliases")
    name = models.CharField(max_length=limits.NAME_CHARACTERS)
    file_name = models.CharField(max_length=limits.NAME_CHARACTERS, db_index=True)  # Case-folded.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "image"], name="one_alias_a_name")]

    def __str__(self) -> str:
        return self.name


class Vessel(models.Model):
    """One real ship. Its id is its own, because its name and MMSI can change.

    The fields hold what AIS reports of it, each from the newest file that states it.
    """

    mmsi = models.PositiveIntegerField("MMSI", null=True, unique=True)
    name = models.CharField(max_length=100, blank=True)
    type = models.CharField(max_length=80, blank=True)  # A type's key.
    length_m = models.FloatField(default=0)

    def __str__(self) -> str:
        return self.name or (f"MMSI {self.mmsi}" if self.mmsi else f"Vessel {self.id}")


# A whole-photo sighting has its image's id, so a call that names an image needs no look-up.
# Boxes are numbered from above this, which no image reaches.
BOX_IDS_AFTER = 10**9
BOX_FIELDS = ("x0", "y0", "x1", "y1")


class Sighting(models.Model):
    """A vessel as seen in one photo: the whole photo, which every image has, or a box in it."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="sightings")
    vessel = models.ForeignKey(Vessel, models.SET_NULL, null=True, related_name="sightings")
    # Pixels of the upright original, from its top left corner.
    x0 = models.PositiveIntegerField(null=True)
    y0 = models.PositiveIntegerField(null=True)
    x1 = models.PositiveIntegerField(null=True)
    y1 = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="whole_photo_or_box",
                condition=Q(id=F("image"), **{f"{side}__isnull": True for side in BOX_FIELDS})
                | Q(
                    id__gt=BOX_IDS_AFTER,
                    x0__lt=F("x1"),
                    y0__lt=F("y1"),
                    **{f"{side}__isnull": False for side in BOX_FIELDS},
                ),
            )
        ]

    def __str__(self) -> str:
        return f"{'Box' if self.box else 'Whole photo'} of image {self.image_id}"

    @classmethod
    def whole_photo(cls, image_id: int) -> "Sighting":
        return cls(id=image_id, image_id=image_id)

    @property
    def box(self) -> tuple[int, ...] | None:
        """x0, y0, x1, y1; None for the whole photo."""
        return None if self.x0 is None else tuple(getattr(self, side) for side in BOX_FIELDS)

    def open_picture(self) -> "Picture":
        """The image's picture, or the box cut from the original, as large as that decodes."""
        from vision.decoding.decode import largest_side

        image = self.image
        if self.box is None:
            return image.open_picture()
        picture = image.open_picture("original", largest_side(image.width, image.height))
        scale = max(picture.size) / max(image.width, image.height)
        x0, y0, x1, y1 = (side * scale for side in self.box)
        return picture.crop((math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)))


def file_url(sha256: str, kind: str) -> str:
    """Named by content, so that a browser may keep the file for good."""
    return f"/files/{sha256}/{kind}"
