"""Pages stop counting where the count would grow with the catalogue."""

from core.web.paging import rough_count
from kb.models import Image
from tagging.queue import leases
from tagging.review import dashboard


def test_a_count_past_its_cap_says_so(add_images):
    add_images(4)
    assert [rough_count(Image.objects.all(), most) for most in (3, 4)] == ["3+", "4"]


def test_the_grid_stops_counting_a_common_type(ids, client, annotator):
    assert max(leases.grid_sizes(annotator).values()) == leases.MOST_COUNTED + 1
    client.force_login(annotator)
    assert "(50+)" in client.get("/tag/grid/").text


def test_a_large_catalogues_progress_is_as_of_the_last_consensus(ids, add_images, monkeypatch):
    add_images(1)
    assert dashboard.report()["images"] == 601
    monkeypatch.setattr(dashboard, "MOST_COUNTED_LIVE", 100)
    report = dashboard.report()
    assert (report["images"], report["progress"]["untagged"]) == (600, 360)
