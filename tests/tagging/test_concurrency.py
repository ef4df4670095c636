from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from core.models import User
from kb.images.store import create_images
from kb.models import Image
from tagging import casting
from tagging.consensus.recompute import recompute_consensus
from tagging.models import QueueEntry, Vote, VoteTag
from tagging.queue import leases

PEOPLE, IMAGES = 8, 60


def in_threads(work, items):
    def run(item):
        try:
            return work(item)
        finally:
            connection.close()

    with ThreadPoolExecutor(PEOPLE) as pool:
        return list(pool.map(run, items))


@pytest.fixture
def crowd(transactional_db):
    create_images(
        Image(sha256=f"{n:064x}", name=f"{n}.jpg", width=1, height=1) for n in range(IMAGES)
    )
    return [User.objects.create(username=f"person-{n}") for n in range(PEOPLE)]


def test_people_at_once_never_share_a_lease(crowd):
    def take_all(user):
        taken = []
        while leased := leases.lease_next(user, 2)["results"]:
            taken += [image["id"] for image in leased]
        return taken

    taken = [image for images in in_threads(take_all, crowd) for image in images]
    assert sorted(taken) == sorted(Image.objects.values_list("id", flat=True))


def test_copies_and_corrections_in_any_order_leave_one_vote_each(crowd):
    image = Image.objects.first()
    sent = [(2, "ferry"), (1, "tanker"), (2, "ferry"), (0, "barge")]

    def send(task):
        user, sequence, slug = task
        casting.cast(user, image.id, [slug], sequence=sequence)
        if not sequence:
            recompute_consensus()

    in_threads(send, [(user, *vote) for user in crowd for vote in sent])
    assert list(VoteTag.objects.values_list("type__slug", flat=True)) == ["ferry"] * PEOPLE
    assert (
        Vote.objects.count() == QueueEntry.objects.get(sighting_id=image.id).assignments == PEOPLE
    )
