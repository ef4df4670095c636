import pytest

from kb.articles.linking import store_article
from kb.models import ShipType


@pytest.fixture
def visit(client, db):
    """`visit(user, path)` is the text of a page that must open."""

    def get(user, path, status=200):
        client.force_login(user)
        reply = client.get(path)
        assert reply.status_code == status
        return reply.content.decode()

    return get


@pytest.fixture
def article(db):
    text = "A tanker carries crude oil in <b>tanks</b>.\nIt is long.\nIts deck is full of pipes."
    stored, _ = store_article("Oil tanker", text, "https://en.wikipedia.org/wiki/Oil_tanker", 42)
    ShipType.objects.filter(slug="tanker").update(article=stored)
    return stored
