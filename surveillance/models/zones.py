"""Zones and their rules."""

from django.db import models
from django.db.models import F, Q
from django.urls import reverse

from kb.models import ShipType
from surveillance.models.boxes import Boxed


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
