"""The ontology while types are renamed, merged and deleted, and while two admins edit it."""

from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from kb.types.tagset import load_tree
from learning.recognition.ontology import default_ontology
from learning.recognition.reasoning import Reasoner
from recognition.models import OntologyRevision
from recognition.revisions import current_ontology

ONTOLOGY = "/api/v1/ontology/"
RULE = {"name": "slow", "when": "very ferry and long", "threshold": 0.5, "advice": "Wait."}


@pytest.fixture
def boss(api, admin):
    """An admin's API client, after adding a rule about ferries."""
    client = api(admin)
    document = client.get(ONTOLOGY).json()
    document["rules"].insert(0, RULE)
    assert client.put(ONTOLOGY, document, format="json").status_code == 200
    return client


def rule_for(slug):
    tree = load_tree()
    return Reasoner(current_ontology(), tree).of_concept(tree.position[slug]).rule


def saved_again(client):
    document = client.get(ONTOLOGY).json()
    assert client.put(ONTOLOGY, document, format="json").json() == document
    return document


@pytest.mark.parametrize(
    ("slug", "name"),
    [("ro-pax", "ro-pax"), ("RoPax", "ropax"), ("ice", "type.ice"), ("not", "type.not")],
)
def test_a_renamed_type_keeps_its_rule_and_length(boss, slug, name):
    boss.patch("/api/v1/types/ferry/", {"slug": slug})
    boss.patch("/api/v1/types/barge/", {"slug": "ferry"})
    document = saved_again(boss)
    assert document["rules"][0]["when"] == f"very {name} and long"
    assert (document["types"][slug], document["types"]["ferry"]) == ({"length": 90}, {"length": 70})
    assert (rule_for(slug), rule_for("ferry")) == ("slow", "large-vessel")


def test_a_merged_type_hands_on_its_rule_and_only_a_new_type_takes_its_length(boss):
    boss.post("/api/v1/types/", {"label": "Ro-pax"})
    boss.post("/api/v1/types/ferry/merge/", {"into": "ro-pax"})
    boss.post("/api/v1/types/aircraft-carrier/merge/", {"into": "destroyer"})
    types = saved_again(boss)["types"]
    assert (rule_for("ro-pax"), types["ro-pax"]) == ("slow", {"length": 90})
    assert "destroyer" not in types


def test_a_deleted_type_holds_for_nothing_and_blocks_no_edit(boss, client, admin):
    first = OntologyRevision.objects.get()
    boss.delete("/api/v1/types/ferry/")
    boss.patch("/api/v1/types/cruise-ship/", {"slug": "ferry"})
    assert saved_again(boss)["rules"][0]["when"] == "very missing.ferry and long"
    assert rule_for("ferry") == "large-vessel"
    client.force_login(admin)
    assert client.post(f"/ontology/restore/{first.id}/").status_code == 302
    assert b"Nothing" in boss.get(f"{ONTOLOGY}owl/").content


def test_a_revision_that_holds_bare_slugs_follows_a_rename(api, admin):
    document = asdict(default_ontology())
    OntologyRevision.objects.create(document=document | {"rules": [RULE]})
    api(admin).patch("/api/v1/types/ferry/", {"slug": "ro-pax"})
    assert rule_for("ro-pax") == "slow"


def test_a_put_with_an_old_etag_is_refused(boss):
    read = boss.get(ONTOLOGY)
    seen = {"format": "json", "headers": {"If-Match": read["ETag"]}}
    assert boss.put(ONTOLOGY, read.json() | {"rules": []}, **seen).status_code == 200
    assert boss.put(ONTOLOGY, read.json(), **seen).status_code == 409
    assert current_ontology().rules == []


def test_a_stale_page_undoes_no_edit(boss, client, admin):
    client.force_login(admin)
    rule, ferry = "/ontology/rules/slow/", "/ontology/types/ferry/"
    sent = {
        url: {field.name: field.value() or "" for field in client.get(url).context["form"]}
        for url in (rule, ferry)
    }
    listed = {"version": client.get("/ontology/").context["version"]}
    assert client.post(rule, sent[rule] | {"advice": "Stop."}).status_code == 302
    assert client.post(ferry, sent[ferry] | {"length": 120}).status_code == 302
    after = asdict(current_ontology())

    assert "changed the advice" in client.post(rule, sent[rule] | {"threshold": 0.9}).text
    assert "changed the typical length" in client.post(ferry, sent[ferry] | {"hardness": 1}).text
    assert client.post(f"{rule}delete/", sent[rule]).status_code == 409
    assert client.post("/ontology/restore/", listed).status_code == 409
    assert asdict(current_ontology()) == after


def test_a_rule_is_saved_and_deleted_in_the_browser_beside_edits_of_others(boss, sign_in, admin):
    page = sign_in(admin, "/ontology/rules/buoy/")
    document = boss.get(ONTOLOGY).json()
    del document["rules"][0]
    boss.put(ONTOLOGY, document, format="json")
    page.get_by_label("Advice").fill("Keep off.")
    page.get_by_role("button", name="Save").dblclick()
    expect(page.locator("#rules tbody tr").nth(4)).to_contain_text("Keep off.")
    page.reload()
    assert OntologyRevision.objects.count() == 3

    page.locator("#rules").get_by_role("link", name="buoy").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Deleted the rule buoy.")).to_be_visible()
