import re

import pytest
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.test import Client
from playwright.sync_api import expect

from core.accounts import invitations, users
from core.errors import InputError
from core.models import Invitation, Token, User
from tests.conftest import PASSWORD

NEW_PASSWORD = {"password1": PASSWORD, "password2": PASSWORD}


def test_the_first_link_makes_one_admin_and_no_more(db, client):
    link, older_link = invitations.first_admin_link(), invitations.first_admin_link()
    assert client.post(link, {"username": "first", **NEW_PASSWORD}).status_code == 302
    assert User.objects.get().is_admin
    for used in (link, older_link):
        assert Client().post(used, {"username": "second", **NEW_PASSWORD}).status_code == 404
    assert invitations.first_admin_link() is None


def test_an_invitation_admits_as_many_people_as_it_says(db):
    link = invitations.invite("analyst", people=2)
    statuses = [Client().post(link, {"username": n, **NEW_PASSWORD}).status_code for n in "abc"]
    assert statuses == [302, 302, 404]
    assert set(User.objects.values_list("role", flat=True)) == {"analyst"}


def test_a_taken_name_does_not_use_up_the_link(annotator, client):
    link = invitations.invite("annotator")
    assert b"taken" in client.post(link, {"username": "ANNOTATOR", **NEW_PASSWORD}).content
    assert Invitation.objects.get().uses_left == 1


def test_add_user_prints_a_link_that_sets_the_password_once(db, client):
    link = call_command("add_user", "new", "--role", "analyst")
    form = {"new_password1": PASSWORD, "new_password2": PASSWORD}
    assert client.post(link, form).status_code == 302
    assert Client().login(username="NEW", password=PASSWORD)
    assert client.get(link).status_code == 404


def test_logins_are_throttled_even_with_the_right_password(annotator, client):
    for _ in range(10):
        wrong = client.post("/login/", {"username": "annotator", "password": "wrong"})
        assert wrong.status_code == 200
    right = {"username": "Annotator", "password": PASSWORD}
    assert client.post("/login/", right).status_code == 429
    assert client.post("/login/", right, REMOTE_ADDR="127.0.0.2").status_code == 302


def test_a_token_is_stored_hashed_and_can_be_revoked(annotator, client):
    secret = call_command("create_token", "annotator")
    assert secret[5:-4] not in str(list(Token.objects.values()))
    headers = {"Authorization": f"Bearer {secret}"}
    [listed] = client.get("/api/v1/tokens/", headers=headers).json()["results"]
    assert client.delete(f"/api/v1/tokens/{listed['id']}/", headers=headers).status_code == 204
    refusal = client.get("/api/v1/tokens/", headers=headers)
    assert refusal.status_code == 401
    assert refusal["Content-Type"] == "application/problem+json"


def test_a_tokens_use_is_noted_but_not_at_every_request(api, annotator):
    program = api(annotator)
    uses = [program.get("/api/v1/tokens/").json()["results"][0]["last_used_at"] for _ in range(2)]
    assert uses[0] is not None and uses[0] == uses[1]


def test_only_its_owner_or_an_admin_revokes_a_token(api, annotator, analyst, admin):
    api(annotator)
    url = f"/api/v1/tokens/{annotator.tokens.get().id}/"
    assert api(analyst).delete(url).status_code == 404
    assert api(admin).delete(url).status_code == 204


def test_deactivation_shuts_out_sessions_and_tokens(api, annotator, admin, client):
    client.force_login(annotator)
    program = api(annotator)
    api(admin).patch(f"/api/v1/users/{annotator.id}/", {"is_active": False}, format="json")
    assert client.get("/account/").status_code == 302
    assert program.get("/api/v1/tokens/").status_code == 401


@pytest.mark.parametrize("change", [{"role": "analyst"}, {"is_active": False}])
def test_the_last_admin_stays(admin, change):
    with pytest.raises(InputError, match="only admin"):
        users.change_user(admin, **change)


def test_an_account_past_its_rate_is_told_to_wait(api, annotator, settings, monkeypatch):
    settings.REQUESTS_PER_MINUTE = 2
    monkeypatch.setattr("core.accounts.throttling.time", type("Clock", (), {"time": lambda: 30}))
    program = api(annotator)
    replies = [program.get("/api/v1/tokens/") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert replies[-1]["Retry-After"] == "30"


def test_an_admin_invites_someone_who_joins_in_the_browser(sign_in, admin):
    page = sign_in(admin, "/users/")
    page.get_by_role("button", name="Create link").click()
    page.goto(page.get_by_label("Invitation link").input_value())
    page.get_by_label("Name").fill("newcomer")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    expect(page.locator(".account summary")).to_have_text(re.compile("newcomer"))
    assert User.objects.get(username="newcomer").role == "annotator"


def test_a_lookalike_name_does_not_lock_an_account_out(admin, make_user, client):
    make_user("adm\N{LATIN SMALL LETTER DOTLESS I}n")
    assert client.post("/login/", {"username": "ADMIN", "password": PASSWORD}).status_code == 302


def test_behind_a_proxy_one_guesser_does_not_lock_everyone_out(annotator, client, settings):
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")

    def log_in(password, forwarded):
        form = {"username": "annotator", "password": password}
        return client.post("/login/", form, headers={"X-Forwarded-For": forwarded}).status_code

    assert [log_in("wrong", f"forged-{n}, 192.0.2.1") for n in range(11)][-1] == 429
    assert log_in(PASSWORD, "192.0.2.2") == 302


def test_expired_sessions_go_at_the_next_login(annotator, client):
    Session.objects.create(session_key="old", expire_date="2020-01-01T00:00Z")
    client.post("/login/", {"username": "annotator", "password": PASSWORD})
    assert Session.objects.get().session_key != "old"


def test_a_name_taken_at_the_same_moment_does_not_use_up_the_link(annotator):
    invitations.invite("analyst")
    with pytest.raises(InputError, match="just been taken"):
        invitations.accept(Invitation.objects.get(), User(username="Annotator"))
    assert Invitation.objects.get().uses_left == 1


def test_a_change_of_role_does_not_undo_a_deactivation(annotator):
    users.change_user(User.objects.get(), is_active=False)
    users.change_user(annotator, role="analyst")
    assert not User.objects.get().is_active


def test_activation_brings_back_no_session_and_no_token(api, annotator, analyst, client):
    bystander, program = Client(), api(annotator)
    bystander.force_login(analyst)
    client.force_login(annotator)
    users.change_user(annotator, is_active=False)
    users.change_user(annotator, is_active=True)
    assert client.get("/account/").status_code == 302
    assert program.get("/api/v1/tokens/").status_code == 401
    assert bystander.get("/account/").status_code == 200
