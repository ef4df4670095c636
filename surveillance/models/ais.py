"""Imported AIS files, with their reports and what they say of vessels."""

from django.db import models
from django.utils import timezone

from core import limits
from surveillance.models.boxes import Boxed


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
