from django.db import models
from django.utils import timezone

from core.models import User


class OntologyRevision(models.Model):
    """The whole ontology after one edit. The newest holds, or without any, the default."""

    document = models.JSONField()
    note = models.CharField(max_length=200)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Revision {self.id} of the ontology"
