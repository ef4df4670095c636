import pytest

from surveillance.alerts.decisions import review
from surveillance.models import Alert, Rule, Zone
from tests.surveillance.samples import FIRST, SECOND, TANKER, noaa, square, zone, zone_file

SUMMER = {"starts_on": "2024-05-01", "ends_on": "2024-09-30"}


@pytest.fixture
def client(client, admin):
    client.force_login(admin)
    return client


def test_from_and_until_date_the_files_rules(client):
    file = zone_file(
        zone(square(FIRST), name="Reef", forbidden="tanker"),
        zone(square(SECOND), name="Bank", forbidden="ferry", ends_on="2024-06-30"),
        zone(square(SECOND), name="Roads"),
    )
    page = client.post("/surveillance/zones/import/", {"file": file, **SUMMER}, follow=True).text
    assert [str(rule) for rule in Rule.objects.all()] == [
        "No tanker from 2024-05-01 until 2024-09-30",
        "No ferry from 2024-05-01 until 2024-06-30",
    ]
    assert "Bank: A date in the file went before" in page and "Roads: It has no rule" in page


def test_an_import_says_that_an_earlier_rule_still_holds(no_tankers, client):
    file = zone_file(zone(square(FIRST), name="Reef", forbidden="tanker"))
    page = client.post("/surveillance/zones/import/", {"file": file, **SUMMER}, follow=True).text
    assert "keeps its earlier rules" in page


def test_an_edited_zone_keeps_its_rules_and_decisions(no_tankers, post, work, client, admin):
    post("ais", noaa(TANKER))
    review(Alert.objects.get().id, admin, "dismissed")
    file = zone_file(zone(square(FIRST, 0.01), name="Cove"), zone(square(SECOND), name="Other"))
    client.post(f"{Zone.objects.get().get_absolute_url()}edit/", {"name": "Cove", "outline": file})
    work()
    edited = Zone.objects.get()
    assert (edited.name, edited.east) == ("Cove", pytest.approx(FIRST[0] + 0.01))
    assert (edited.rules.count(), edited.alerts.get().status) == (1, "dismissed")


def test_a_stale_page_neither_renames_nor_deletes_a_zone(no_tankers, client):
    url = Zone.objects.get().get_absolute_url()
    to_edit = client.get(f"{url}edit/").context["form"]["version"].value()
    to_delete = client.get(url).context["version"]
    assert client.post(f"{url}edit/", {"name": "Cove", "version": to_edit}).status_code == 302
    stale = client.post(f"{url}edit/", {"name": "Bight", "version": to_edit})
    assert "somebody has changed the name" in stale.text
    assert client.post(f"{url}delete/", {"version": to_delete}).status_code == 409
    assert Zone.objects.get().name == "Cove"
