"""Every page and endpoint that can be read makes as many queries for much data as for little."""

import itertools

from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.accounts.tokens import create_token
from core.jobs import enqueue
from kb.models import Article, ImageAlias, ShipType
from learning.index import approximate
from retrieval_api.serving import catalogue
from surveillance.models import AisFile, Alert, Rule, Scene, Ship, Zone
from tagging.models import NearDuplicate, QueueEntry, Ruling, Term
from tools.harness.routes import guarded

MOST_QUERIES = 30
SQUARE = {"type": "MultiPolygon", "coordinates": [[[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]]]}
SEARCHES = [
    f"{door}?{query}"
    for door in ("/search/", "/api/v1/search/")
    for query in ("text=tanker&k=50", "image_id={image}&explain=true", "text=ship&image_id={image}")
]


def test_query_counts_do_not_grow_with_the_data(
    client, admin, api, make_user, add_images, tag, train, monkeypatch
):
    monkeypatch.setattr(approximate, "FEW_ELIGIBLE", 0)
    client.force_login(admin)
    tanker, numbers, first = ShipType.objects.get(slug="tanker"), itertools.count(), {}

    def add_one_of_everything():
        number, ids = next(numbers), add_images(60)
        name, person = f"name-{number}", make_user(f"person-{number}")
        tag(ids[:12])
        for voter, slug in ((admin, "ferry"), (person, "kayak")):
            for id in (ids[0], first.get("image", ids[1])):
                vote = {"image": id, "tags": [slug], "terms": [name]}
                assert (
                    api(voter).post("/api/v1/tagging/votes/", vote, format="json").data["accepted"]
                )
        create_token(person)
        Ruling.objects.create(image_id=ids[2], user=admin).types.add(tanker)
        NearDuplicate.objects.create(image_id=ids[4], original_id=ids[0], distance=1)
        ImageAlias.objects.create(image_id=first.get("image", ids[0]), name=name, file_name=name)
        job = enqueue("match_terms", {"number": number}, user=person)
        scene = Scene.objects.create(
            sha256=name, name=name, width=9, height=9, resolution_m=3, ship_count=1, job=job
        )
        zone = Zone.objects.create(name=name, geometry=SQUARE, digest=name)
        shape = {"pixel_box": [0, 0, 1, 1], "corners": [[0, 0]] * 4, "axis_deg": 0}
        ship = Ship.objects.create(
            scene_id=first.get("scene", scene.id), confidence=1, length_m=9, width_m=3,
            ais_type=tanker, analyst_type=tanker, **shape,
        )  # fmt: skip
        Rule.objects.create(zone_id=first.get("zone", zone.id), type=tanker)
        alert = Alert.objects.create(
            key=name, kind="dark", source="scene", longitude=0, latitude=0,
            ship=ship, image_id=ids[0], zone=zone, reviewed_by=person,
        )  # fmt: skip
        made = {
            "article": Article.objects.create(title=name, text="A ship floats."),
            "ais": AisFile.objects.create(sha256=name, name=name, is_complete=True),
            "term": Term.objects.first(),
            **{"job": job, "scene": scene, "zone": zone, "ship": ship, "alert": alert},
        }
        return {"image": ids[0]} | {key: row.id for key, row in made.items()}

    def counts():
        known = first | {"model": train().id}
        QueueEntry.objects.exclude(status="untagged").update(status="disputed", is_suspect=True)
        catalogue.latest()
        paths = [path.format(**known) for path in SEARCHES]
        for _, path in guarded():
            owner = path.partition("/987")[0].rpartition("/")[2]
            id = known.get(owner) or known.get(owner.removesuffix("s"), known["image"])
            paths.append(path.replace("987", str(id)).replace("no-such-type", "tanker"))
        for path in paths:
            if "schema" not in path and "/chip" not in path and "/tiles" not in path:
                with CaptureQueriesContext(connection) as queries:
                    reply = client.get(path)
                    reply.getvalue()
                if reply.status_code == 200:
                    yield path.replace(f"models/{known['model']}/", "models/ID/"), len(queries)

    first |= add_one_of_everything()
    for _ in range(3):  # Until there are enough images for the longest list of results.
        add_one_of_everything()
    little = dict(counts())
    for _ in range(4):
        add_one_of_everything()
    assert dict(counts()) == little
    assert len(little) > 70 and max(little.values()) <= MOST_QUERIES
