"""Bounding boxes in degrees, by which the database picks the rows near a place."""

from django.db import models
from django.db.models import Q

Box = tuple[float, float, float, float]  # west, south, east, north


class Boxed(models.Model):
    west = models.FloatField(default=0)
    south = models.FloatField(default=0)
    east = models.FloatField(default=0)
    north = models.FloatField(default=0)

    class Meta:
        abstract = True

    @property
    def box(self) -> Box:
        return self.west, self.south, self.east, self.north

    @box.setter
    def box(self, box: Box) -> None:
        self.west, self.south, self.east, self.north = box


def touching(box: Box) -> Q:
    west, south, east, north = box
    return Q(west__lte=east, east__gte=west, south__lte=north, north__gte=south)
