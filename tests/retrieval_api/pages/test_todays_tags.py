"""Results, filters, the map and an image's page agree, even while an old model serves."""

import pytest

from kb.models import ShipType
from retrieval_api.search import map_points
from retrieval_api.search.answering import search
from retrieval_api.search.query import Query
from retrieval_api.serving import catalogue
from tagging.consensus.recompute import recompute_consensus
from tagging.models import Vote


def found(slug):
    return {result.image.id for result in search(Query("ship", types=(slug,), k=50)).results}


@pytest.fixture
def on_map(client, analyst):
    """`on_map(query)` is each image's island and whether people tagged it, by image id."""

    def read(query=""):
        client.force_login(analyst)
        shown = client.get(f"/search/map/?{query}").context["map"]
        return {
            id: (shown["islands"][island]["slug"], is_tagged)
            for id, _, _, island, is_tagged, *_ in shown["points"]
        }

    return read


def test_filters_and_the_map_follow_votes_that_the_serving_model_has_not_learnt(
    untagged_fleet, tag, train, on_map, api, admin
):
    (corrected, withdrawn, *ferries), tankers = map(untagged_fleet.get, ("cruise-ship", "tanker"))
    tag({"tanker": [corrected, withdrawn, *tankers], "ferry": ferries})
    train()
    assert found("tanker") >= {corrected.id, withdrawn.id}
    assert on_map()[corrected.id] == ("tanker", True)

    Vote.objects.filter(sighting__image__in=[corrected, withdrawn, ferries[0]]).delete()
    tag({"yacht": [corrected]})
    no_ship = {"image": ferries[0].id, "verdict": "not-a-ship"}
    assert api(admin).post("/api/v1/tagging/votes/", no_ship, format="json").data["accepted"]
    recompute_consensus()
    assert found("yacht") == {corrected.id}
    assert found("tanker") == {image.id for image in tankers}
    assert withdrawn.id in found("passenger-ship") and ferries[0].id not in found("ferry")
    islands = on_map()
    assert (islands[corrected.id], islands[ferries[0].id]) == (("yacht", True), (None, True))
    predicted = search(Query(image_id=withdrawn.id)).predicted_class
    assert islands[withdrawn.id] == (predicted.slug, False) and "passenger-ship" in predicted.path
    assert search(Query(image_id=corrected.id)).predicted_class.slug == "yacht"

    Vote.objects.filter(sighting_id=corrected.id).delete()
    recompute_consensus()
    assert found("yacht") == set()


def test_the_map_and_the_filter_have_the_prediction_of_the_images_page(untagged_fleet, on_map):
    for id, (slug, _) in on_map().items():
        assert search(Query(image_id=id)).predicted_class.slug == slug
        assert id in found(slug)


def test_the_map_of_a_parent_type_has_the_images_of_its_children(fleet, on_map, visit, analyst):
    assert set(on_map("type=cargo-ship")) == {i.id for i in fleet["tanker"] + fleet["car-carrier"]}
    label = ShipType.objects.get(slug="kayak").label
    assert f"predicted as {label}" in visit(analyst, "/search/map/?type=kayak")


def test_a_sampled_map_has_the_image_that_was_asked_for(fleet, on_map, monkeypatch):
    monkeypatch.setattr(map_points, "MOST_POINTS", 5)
    missing = set(catalogue.current().index.sighting_ids.tolist()) - set(on_map())
    assert min(missing) in on_map(f"image={min(missing)}")
