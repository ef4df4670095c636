"""Which model serves: publish, roll back, fall back from a damaged one, and prune."""

import logging
from datetime import timedelta

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from core.errors import InputError
from core.jobs import enqueue, request_training
from core.storage import stored_names
from retrieval_api import encoding, snapshots
from retrieval_api.learning.model import Model
from retrieval_api.models import ModelStatus, TrainedModel

log = logging.getLogger(__name__)

KEPT_RECENT = 10
KEPT_DAYS = 7  # Besides those, the last published model of each of these days.
ORPHAN_AGE = timedelta(hours=1)


def published() -> TrainedModel | None:
    """A model of another encoder does not count: its arrays mean nothing to this one."""
    models = TrainedModel.objects.defer("scores")
    return models.filter(status=ModelStatus.PUBLISHED, encoder_key=encoding.encoder_key()).first()


def load_published() -> tuple[TrainedModel, Model] | None:
    """The published model. A damaged one is marked so, and the last good one takes its place."""
    while record := published():
        try:
            return record, snapshots.read(record.folder, record.checksum)
        except snapshots.DamagedSnapshot as damage:
            _mark_damaged(record, damage)
    return None


@transaction.atomic
def switch_to(record: TrainedModel) -> None:
    """Move the one pointer. The caller vouches for the snapshot."""
    _lock()
    current = TrainedModel.objects.filter(status=ModelStatus.PUBLISHED).exclude(id=record.id)
    current.filter(id__gt=record.id).update(
        status=ModelStatus.ROLLED_BACK, note=f"Rolled back to model {record.id}."
    )
    current.update(status=ModelStatus.SUPERSEDED)
    record.status, record.note, record.published_at = ModelStatus.PUBLISHED, "", timezone.now()
    record.save(update_fields=["status", "note", "published_at"])
    enqueue("suggest")


def publish(record: TrainedModel) -> None:
    """An admin's choice: roll back to an older model, or accept one that was held back."""
    if record.encoder_key != encoding.encoder_key():
        raise InputError(f"{record} was trained with another encoder, {record.encoder}.")
    try:
        snapshots.read(record.folder, record.checksum)
    except snapshots.DamagedSnapshot as damage:
        _mark_damaged(record, damage)
        raise InputError(f"{record} is damaged. {damage}") from damage
    switch_to(record)


def prune() -> None:
    """Forget old models, and snapshots whose training died before it could record them."""
    with transaction.atomic():
        _lock()
        records = list(TrainedModel.objects.defer("scores").order_by("-id"))
        served = [r for r in records if r.status in (ModelStatus.PUBLISHED, ModelStatus.SUPERSEDED)]
        last_of_day = {record.created_at.date(): record for record in reversed(served)}
        kept = {*records[:KEPT_RECENT], *served[:2], *list(last_of_day.values())[-KEPT_DAYS:]}
        old = [r for r in records if r not in kept and r.status != ModelStatus.PUBLISHED]
        TrainedModel.objects.filter(id__in=[record.id for record in old]).delete()
    recorded = {record.folder for record in records}
    orphans = {
        folder
        for name in stored_names(snapshots.ROOT)
        if (folder := name.rpartition("/")[0]) not in recorded
        and default_storage.get_modified_time(name) < timezone.now() - ORPHAN_AGE
    }
    for folder in orphans | {record.folder for record in old}:
        snapshots.delete(folder)


def _lock() -> None:
    list(TrainedModel.objects.select_for_update().order_by("id").values_list("id"))


@transaction.atomic
def _mark_damaged(record: TrainedModel, damage: Exception) -> None:
    log.error("%s is damaged and will not be used. %s", record, damage)
    _lock()
    TrainedModel.objects.filter(id=record.id).update(status=ModelStatus.DAMAGED, note=str(damage))
    if not TrainedModel.objects.filter(status=ModelStatus.PUBLISHED).exists():
        earlier = TrainedModel.objects.filter(
            status=ModelStatus.SUPERSEDED, encoder_key=record.encoder_key
        )
        if last_good := earlier.order_by("-published_at").first():
            switch_to(last_good)
        request_training()
