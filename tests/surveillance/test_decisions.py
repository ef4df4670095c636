"""People's decisions on alerts: stale, repeated, failed, and kept."""

import json
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from playwright.sync_api import expect

from surveillance.alerts.decisions import review
from surveillance.models import Alert, AlertEvent, Ship, Zone
from tests.surveillance.samples import FIRST, NOON, TANKER, named, noaa, square, zone, zone_file


def history(api, user, alert):
    entries = api(user).get(f"/api/v1/alerts/{alert.id}/").json()["history"]
    return [(entry["action"], entry["user"], entry["note"]) for entry in entries]


def test_the_second_of_two_people_is_told_and_both_notes_are_kept(
    dark_alert, sign_in, analyst, admin
):
    page = sign_in(analyst, dark_alert.get_absolute_url())
    review(dark_alert.id, admin, "confirmed", "Seen by the patrol")
    page.get_by_label("Note").fill("A buoy")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("Nothing was saved")).to_contain_text("Confirmed by admin")
    expect(page.get_by_label("Note")).to_have_value("Seen by the patrol\n\nA buoy")
    expect(page.locator(".history")).to_contain_text("admin: Confirmed")
    assert Alert.objects.values_list("status", "note").get() == ("confirmed", "Seen by the patrol")


def test_the_api_keeps_a_history_and_refuses_a_stale_version(dark_alert, api, analyst, admin):
    url = f"/api/v1/alerts/{dark_alert.id}/"
    seen = {"version": api(analyst).get(url).json()["version"]}
    reply = api(admin).patch(url, {"status": "confirmed", "note": "Seen"} | seen)
    assert reply.json()["history"][0]["at"] == reply.json()["reviewed_at"]
    assert api(analyst).post(f"{url}dismiss/", seen).status_code == 409
    assert api(analyst).patch(url, {"note": ""} | seen).status_code == 409
    assert api(analyst).post(f"{url}confirm/").json()["reviewed_by"] == "admin"
    api(analyst).post(f"{url}dismiss/")
    api(analyst).patch(url, {"note": "A buoy"})
    assert history(api, analyst, dark_alert) == [
        ("confirmed", "admin", "Seen"),
        ("dismissed", "analyst", None),
        ("noted", "analyst", "A buoy"),
    ]


def test_earlier_decisions_and_notes_start_the_history(dark_alert, name_the_dark_ship, api, admin):
    name_the_dark_ship()
    AlertEvent.objects.all().delete()
    decided = {"status": "confirmed", "note": "Seen", "reviewed_by": admin, "reviewed_at": NOON}
    Alert.objects.update(is_borne_out=True, **decided)
    migration = import_module("surveillance.migrations.0003_past_decisions")
    migration.record_past_decisions(apps, SimpleNamespace(connection=connection))
    assert history(api, admin, dark_alert) == [("confirmed", "admin", "Seen")]
    assert AlertEvent.objects.get().at == NOON and not Alert.objects.get().is_borne_out


def test_a_list_loaded_before_the_withdrawal_cannot_confirm(
    dark_alert, name_the_dark_ship, sign_in, analyst, api
):
    page = sign_in(analyst, "/surveillance/")
    name_the_dark_ship()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("alert")).to_contain_text("Withdrawn by a check")
    expect(page.get_by_role("article")).to_contain_text("AIS now names the ship LATECOMER")
    assert api(analyst).post(f"/api/v1/alerts/{dark_alert.id}/confirm/").status_code == 409
    assert Alert.objects.get().status == "withdrawn"


def test_a_dark_alert_reopened_on_a_named_ship_is_withdrawn(
    dark_alert, name_the_dark_ship, api, analyst
):
    url = f"/api/v1/alerts/{dark_alert.id}/"
    api(analyst).post(f"{url}dismiss/")
    name_the_dark_ship()
    assert api(analyst).post(f"{url}confirm/").status_code == 409
    assert api(analyst).patch(url, {"status": "open"}).json()["status"] == "withdrawn"
    actions = [action for action, *_ in history(api, analyst, dark_alert)]
    assert actions == ["dismissed", "reopened", "withdrawn"]


def test_a_reopened_alert_gets_todays_evidence(no_tankers, post, work, api, admin):
    post("ais", noaa(TANKER))
    review(alert_id := Alert.objects.get().id, admin, "dismissed")
    api(admin).patch(f"/api/v1/zones/{Zone.objects.get().id}/", {"name": "Cove"}, format="json")
    work()
    review(alert_id, admin, "open")
    work()
    assert Alert.objects.values_list("status", "summary").get() == ("open", "OCEAN STAR in Cove")


def test_the_list_dismisses_once_counts_shows_notes_and_filters(dark_alert, sign_in, analyst):
    review(dark_alert.id, analyst, note="Ask the pilot")
    page = sign_in(analyst, "/surveillance/")
    expect(page.get_by_role("article")).to_contain_text("Ask the pilot")
    page.get_by_role("button", name="Dismiss").dblclick(delay=120)
    expect(page.locator("#counts")).to_have_text("0 open, 0 confirmed, 1 dismissed")
    page.get_by_label("Status").select_option("Every status")
    page.wait_for_url("**status=all*")
    expect(page.get_by_role("article")).to_contain_text("Dismissed by analyst")
    page.go_back()
    expect(page.get_by_label("Status")).to_have_value("open")
    assert [event.action for event in dark_alert.history.all()] == ["noted", "dismissed"]


def test_every_status_includes_the_withdrawn(dark_alert, name_the_dark_ship, api, analyst):
    name_the_dark_ship()
    listed = api(analyst).get("/api/v1/alerts/", {"status": "all"}).json()["results"]
    assert [alert["status"] for alert in listed] == ["withdrawn"]


def test_a_decision_that_fails_says_so_and_leaves_the_card(dark_alert, sign_in, analyst):
    page = sign_in(analyst, "/surveillance/")
    page.context.set_offline(True)
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
    page.context.set_offline(False)
    dark_alert.delete()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("alert")).to_contain_text("has been deleted")


def test_a_ships_type_that_fails_or_is_stale_is_put_back(dark_alert, sign_in, analyst, api, admin):
    ship = dark_alert.ship
    page = sign_in(analyst, ship.scene.get_absolute_url())
    page.locator("#list .dark").click()
    choice = page.get_by_label("Type by an analyst")
    expect(choice).to_be_visible()
    page.context.set_offline(True)
    choice.select_option("ferry")
    expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
    expect(choice).to_have_value("")
    page.context.set_offline(False)
    api(admin).patch(f"/api/v1/ships/{ship.id}/", {"analyst_type": "tanker"})
    choice.select_option("ferry")
    expect(page.get_by_role("alert")).to_contain_text("type to Tanker")
    expect(choice).to_have_value("tanker")
    Ship.objects.all().delete()
    choice.select_option("ferry")
    expect(page.get_by_role("alert")).to_contain_text("has been deleted")
    expect(choice).to_have_value("tanker")


@pytest.mark.parametrize("again", ["file", "export", "redrawn"])
def test_a_zone_deleted_and_imported_again_keeps_its_decisions(
    scene, no_tankers, post, work, api, admin, again
):
    url = f"/api/v1/zones/{Zone.objects.get().id}/"
    api(admin).patch(url, {"name": "Cove"}, format="json")
    post("ais", noaa(TANKER))
    review(Alert.objects.get(source="ais").id, admin, "dismissed")
    before = sorted(Alert.objects.values_list("id", "status"))
    api(admin).patch(url, {"name": "Bight"}, format="json")
    files = {
        "file": zone_file(zone(square(FIRST), name="Reef", forbidden="tanker")),
        "export": named("zones", api(admin).get("/api/v1/zones/geojson/").getvalue()),
        "redrawn": zone_file(zone(square(FIRST, 0.003), name="Cove", forbidden="tanker")),
    }
    api(admin).delete(url)
    work()
    post("zones", files[again])
    assert sorted(Alert.objects.values_list("id", "status")) == before
    assert Zone.objects.get().alerts.filter(is_borne_out=True).count() == 2
    exported = json.loads(api(admin).get("/api/v1/alerts/geojson/?source=ais").getvalue())
    assert exported["features"][0]["properties"]["history"][0]["user"] == "admin"


def test_another_zone_in_the_same_place_inherits_no_decision(no_tankers, post, api, admin):
    post("ais", noaa(TANKER))
    review(Alert.objects.get().id, admin, "dismissed")
    api(admin).delete(f"/api/v1/zones/{Zone.objects.get().id}/")
    post("zones", zone_file(zone(square(FIRST), name="Firing range", forbidden="all")))
    assert Zone.objects.get().alerts.get().status == "open"
