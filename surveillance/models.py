from django.db import models
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone

from core import limits
from core.models import UNFINISHED, Job, JobStatus, User
from kb.models import Image, ShipType


class Boxed(models.Model):
    """A row with a box in degrees, so that the database can pick those near a place."""

    west = models.FloatField(default=0)
    south = models.FloatField(default=0)
    east = models.FloatField(default=0)
    north = models.FloatField(default=0)

    class Meta:
        abstract = True

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.west, self.south, self.east, self.north

    @box.setter
    def box(self, box: tuple[float, float, float, float]) -> None:
        self.west, self.south, self.east, self.north = box


def touching(box: tuple[float, float, float, float]) -> Q:
    west, south, east, north = box
    return Q(west__lte=east, east__gte=west, south__lte=north, north__gte=south)


class Scene(Boxed):
    """A satellite picture, identified by its content. Without `crs` it has no georeference."""

    sha256 = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=limits.NAME_CHARACTERS)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    resolution_m = models.FloatField()
    crs = models.TextField(blank=True)
    transform = models.JSONField(default=list)
    taken_at = models.DateTimeField(null=True, blank=True)
    # Numbers of the red, green and blue bands: as a person named them, and as they were guessed
    # for a file that does not say.
    bands = models.JSONField(default=list)
    guessed_bands = models.JSONField(default=list)
    band_count = models.PositiveIntegerField(null=True)  # None until the file is next opened.
    ship_count = models.PositiveIntegerField(null=True)  # None until they have been looked for.
    job = models.ForeignKey(Job, models.SET_NULL, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("scene", args=[self.id])

    @property
    def is_georeferenced(self) -> bool:
        return bool(self.crs)

    @property
    def status(self) -> str:
        if self.ship_count is not None:
            return JobStatus.DONE
        return self.job.status if self.job else JobStatus.FAILED

    @property
    def is_being_searched(self) -> bool:
        return self.status in UNFINISHED

    @property
    def error(self) -> str:
        return self.job.error if self.job and self.ship_count is None else ""

    @property
    def notice(self) -> str:
        """What keeps the scene from being checked, or from being shown in true colours."""
        doubt = "" if self.bands else bands_notice(self.guessed_bands)
        return f"{self.why_unchecked} {doubt}".strip()

    @property
    def why_unchecked(self) -> str:
        if not self.is_georeferenced:
            return NEEDS_GEOREFERENCE
        return "" if self.taken_at else NEEDS_TIME

    @property
    def tile_query(self) -> str:
        """For the address of a tile or a chip, which browsers keep though the bands may change."""
        return f"?bands={bands_text(self.bands)}" if self.bands else ""

    def stored_name(self, part: str) -> str:
        return f"scenes/{self.sha256}/{part}"


NEEDS_GEOREFERENCE = (
    "The scene has no georeference, so positions are in pixels. AIS and zones need a GeoTIFF."
)
NEEDS_TIME = "The scene has no time. AIS and rules with dates need the time at which it was taken."


def bands_text(bands: list[int]) -> str:
    return ",".join(map(str, bands))


def bands_notice(guessed: list[int]) -> str:
    if not guessed:
        return ""
    return (
        f"The file does not say which bands are red, green and blue, so {bands_text(guessed)} "
        "were taken. Wrong colours can hide ships: name the bands if they are others, such as "
        "3,2,1 for blue, green, red and infrared."
    )


class Ship(models.Model):
    """A detection in a scene. `dark` is None where no AIS data covers it."""

    scene = models.ForeignKey(Scene, models.CASCADE, related_name="ships")
    confidence = models.FloatField()
    pixel_box = models.JSONField()
    corners = models.JSONField()
    length_m = models.FloatField()
    width_m = models.FloatField()
    axis_deg = models.FloatField()
    longitude = models.FloatField(null=True)
    latitude = models.FloatField(null=True)
    dark = models.BooleanField(null=True)
    mmsi = models.PositiveIntegerField(null=True)
    name = models.CharField(max_length=100, blank=True)
    ais_evidence = models.JSONField(default=dict)
    ais_type = models.ForeignKey(ShipType, models.SET_NULL, null=True, related_name="+")
    analyst_type = models.ForeignKey(ShipType, models.PROTECT, null=True, blank=True)
    zones = models.JSONField(default=list)  # The names of those that it lies in.

    def __str__(self) -> str:
        return self.name or f"Ship of {self.length_m:.0f} m"

    def get_absolute_url(self) -> str:
        return f"{reverse('scene', args=[self.scene_id])}#ship-{self.id}"

    @property
    def type(self) -> ShipType | None:
        """Never from the pixels: a few metres a pixel do not show it."""
        return self.analyst_type or self.ais_type

    @property
    def type_source(self) -> str | None:
        return "analyst" if self.analyst_type else "AIS" if self.ais_type else None

    @property
    def chip_url(self) -> str:
        return reverse("api-ships-chip", args=[self.id]) + self.scene.tile_query


class AisFile(Boxed):
    """An imported AIS file. Its box is the area that it covers at most."""

    sha256 = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=limits.NAME_CHARACTERS)
    is_complete = models.BooleanField(default=False)
    starts_at = models.DateTimeField(null=True)
    ends_at = models.DateTimeField(null=True)
    counts = models.JSONField(default=dict)
    problems = models.JSONField(default=list)  # Sentences on what the import did not use.
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class AisBlock(Boxed):
    """A file's reports of one hour and one part of the globe, as a packed array.

    A national day has millions of reports, which as rows would take minutes to write.
    """

    file = models.ForeignKey(AisFile, models.CASCADE, related_name="blocks")
    hour = models.PositiveIntegerField(db_index=True)  # Since 1970.
    reports = models.BinaryField()

    def __str__(self) -> str:
        return f"Hour {self.hour} of file {self.file_id}"


class VesselRecord(models.Model):
    """What one file says of one vessel, kept so that deleting a file can take it back."""

    file = models.ForeignKey(AisFile, models.CASCADE, related_name="vessels")
    mmsi = models.PositiveIntegerField()
    name = models.CharField(max_length=100, blank=True)
    type = models.CharField(max_length=80, blank=True)
    length_m = models.FloatField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["mmsi", "file"], name="one_record_a_vessel_and_file")
        ]

    def __str__(self) -> str:
        return f"MMSI {self.mmsi} in file {self.file_id}"


class Zone(Boxed):
    name = models.CharField(max_length=200)
    geometry = models.JSONField()  # A valid GeoJSON MultiPolygon, cut at the antimeridian.
    digest = models.CharField(max_length=64, unique=True)  # Of name and geometry as imported.
    properties = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("zone", args=[self.id])


class Rule(models.Model):
    """Forbids a type and all below it, or without one every vessel. Both dates count, in UTC."""

    zone = models.ForeignKey(Zone, models.CASCADE, related_name="rules")
    type = models.ForeignKey(ShipType, models.PROTECT, null=True, blank=True)
    starts_on = models.DateField(null=True, blank=True)
    ends_on = models.DateField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                condition=Q(starts_on=None) | Q(ends_on=None) | Q(starts_on__lte=F("ends_on")),
                name="rule_starts_before_it_ends",
                violation_error_message="The rule ends before it starts.",
            )
        ]

    def __str__(self) -> str:
        words = [f"No {self.type.label.lower() if self.type else 'vessel'}"]
        words += [f"from {self.starts_on}"] if self.starts_on else []
        words += [f"until {self.ends_on}"] if self.ends_on else []
        return " ".join(words)


class AlertKind(models.TextChoices):
    DARK = "dark", "Dark ship"
    FORBIDDEN = "forbidden", "Forbidden in zone"


class AlertSource(models.TextChoices):
    SCENE = "scene"
    AIS = "ais", "AIS"
    PHOTO = "photo"


class AlertStatus(models.TextChoices):
    OPEN = "open"
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"
    WITHDRAWN = "withdrawn"  # By the system: it was open, and later data no longer bears it out.


class Alert(models.Model):
    key = models.CharField(max_length=100, unique=True)  # Names the event, so none is repeated.
    kind = models.CharField(max_length=10, choices=AlertKind)
    source = models.CharField(max_length=10, choices=AlertSource)
    status = models.CharField(max_length=10, choices=AlertStatus, default=AlertStatus.OPEN)
    summary = models.TextField()
    evidence = models.JSONField(default=dict)
    longitude = models.FloatField()
    latitude = models.FloatField()
    happened_at = models.DateTimeField(null=True, db_index=True)
    mmsi = models.PositiveIntegerField(null=True)
    ship = models.ForeignKey(Ship, models.CASCADE, null=True, related_name="alerts")
    image = models.ForeignKey(Image, models.CASCADE, null=True, related_name="alerts")
    zone = models.ForeignKey(Zone, models.SET_NULL, null=True, related_name="alerts")
    # The name and digest of a zone that was deleted, by which it is known if it is imported again.
    deleted_zone = models.JSONField(default=dict)
    is_borne_out = models.BooleanField(default=True)  # By the latest check, whatever the status.
    note = models.TextField(blank=True, max_length=2000)
    reviewed_by = models.ForeignKey(User, models.SET_NULL, null=True)
    reviewed_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["status", "id"])]

    def __str__(self) -> str:
        return self.summary

    def get_absolute_url(self) -> str:
        return reverse("alert", args=[self.id])

    @property
    def picture_url(self) -> str | None:
        if self.ship:
            return self.ship.chip_url
        return self.image.thumbnail_url if self.image else None


class AlertAction(models.TextChoices):
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"
    REOPENED = "reopened"
    NOTED = "noted", "Note changed"
    WITHDRAWN = "withdrawn", "Withdrawn by a check"
    RAISED = "raised", "Raised again by a check"


class AlertEvent(models.Model):
    """An entry in an alert's history. `note` is the new note, or None if that did not change."""

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="history")
    action = models.CharField(max_length=10, choices=AlertAction)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    note = models.TextField(null=True)  # noqa: DJ001
    at = models.DateTimeField(null=True, default=timezone.now)  # None: it was not recorded.

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.get_action_display() + (f" by {self.user}" if self.user else "")
