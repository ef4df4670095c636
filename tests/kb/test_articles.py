import json

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.articles.cleaning import clean_article
from kb.models import Article, ShipType

PROSE = "A tanker is a ship that carries liquids in bulk."
MORE = "The first of them were built late in the nineteenth century."


@pytest.mark.parametrize(
    "noisy",
    [
        f"{PROSE}[1][citation needed]\n\n== History ==\n{MORE}",
        f"{PROSE}\nHistory.\n{MORE}\nReferences.\nA long book about tankers, still in print.",
        f"{PROSE}\nHistory[edit]\n{MORE}\nSee also[edit]\nA list of the largest tankers.",
        f"For other uses, see Tanker (word).\nContents\n1 History\nReferences\n{PROSE}\n{MORE}",
        f"{PROSE}\n== Gallery ==\nA photo of a tanker in the port at dusk.\n== History ==\n{MORE}",
        "{{Infobox|a={{b}}}}[[File:x.jpg|A [[ship]]]]A '''tanker''' is a [[vessel|ship]] that "
        f"carries <b>liquids</b> in&nbsp;bulk.<ref name=a>Book</ref><!-- hidden -->\n{MORE}",
        f"Two tankers in port.\n(2) Crude or product tanker (by kind of cargo)\n{PROSE}\n{MORE}",
        f"This article contains too many quotations. Please help improve it.\n{PROSE}\n{MORE}",
    ],
)
def test_only_prose_is_left(noisy):
    assert clean_article(noisy) == f"{PROSE}\n{MORE}"


MARKUP = st.sampled_from(
    ["{{", "}}", "[[", "]]", "<ref>", "</ref>", "==", "\n", "\0", "&#0;", PROSE]
)


@settings(derandomize=True, deadline=None)
@given(st.lists(MARKUP | st.text(max_size=5)).map("".join))
def test_any_text_gives_trimmed_paragraphs_that_a_database_can_hold(text):
    cleaned = clean_article(text)
    assert "\0" not in cleaned and cleaned.encode().decode() == cleaned
    assert all(line == line.strip() for line in cleaned.splitlines())


def write(tmp_path, *rows):
    path = tmp_path / "articles.jsonl"
    path.write_text("\n\n".join(r if isinstance(r, str) else json.dumps(r) for r in rows))
    return path


def test_an_article_is_linked_by_the_types_title_before_its_synonyms(db, tmp_path):
    rows = [{"title": "Oil tanker", "text": MORE}, {"title": "tanker (Ship)", "text": PROSE}]
    call_command("import_articles", write(tmp_path, rows[0]))
    assert ShipType.objects.get(slug="tanker").text == MORE
    call_command("import_articles", write(tmp_path, *rows))
    assert ShipType.objects.get(slug="tanker").text == PROSE
    assert "Changed: 0, unchanged: 2" in call_command("import_articles", write(tmp_path, *rows))


def test_empty_text_erases_nothing(db, tmp_path):
    for text in (PROSE, ""):
        call_command("import_articles", write(tmp_path, {"title": "Ferry", "text": text}))
    assert Article.objects.get().text == PROSE


@pytest.mark.parametrize(
    "bad", ["not json", "[1]", '{"title": "Ferry"}', '{"title": 1, "text": ""}']
)
def test_a_bad_line_is_named_and_nothing_is_imported(db, tmp_path, bad):
    with pytest.raises(CommandError, match="Line 3"):
        call_command("import_articles", write(tmp_path, {"title": "Ferry", "text": PROSE}, bad))
    assert not Article.objects.exists()


def test_a_link_that_is_not_http_is_not_kept(db, tmp_path):
    row = {"title": "Ferry", "text": PROSE, "url": "javascript:alert(1)"}
    call_command("import_articles", write(tmp_path, row))
    assert Article.objects.get().url == "https://en.wikipedia.org/wiki/Ferry"


@pytest.mark.parametrize("revision", [12, 12.0, "12"])
def test_a_revision_is_read_however_it_was_exported(db, tmp_path, revision):
    row = {"title": "Ferry", "text": PROSE, "revision": revision}
    call_command("import_articles", write(tmp_path, row))
    assert Article.objects.get().revision == 12
