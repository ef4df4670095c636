import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.tree import TypeNode, TypeTree, default_tree
from retrieval_api import encoding
from retrieval_api.learning import model, passages
from retrieval_api.learning.decision import Decider
from retrieval_api.learning.mentions import TypeFinder

TREE = TypeTree([*default_tree(), TypeNode("cable-layer", "Cable layer", synonyms=["cableship"])])
FINDER = TypeFinder(TREE, vocabulary={"kayac"})


@pytest.fixture(scope="module")
def class_of():
    dimensions = encoding.embed_prompts(["a ship"]).shape[1]
    nothing = model.Examples.none(len(TREE), dimensions)
    reader = model.train(TREE, [], nothing, encoding.embed_prompts).reader

    def read(text):
        reading = reader.read(text, encoding.embed_text(text))
        answer = Decider(TREE).decide(reading.probabilities).predicted
        return answer and answer.slug

    return read


@pytest.mark.parametrize(
    ("text", "slug"),
    [
        ("Ferries", "ferry"),
        ("two ships of the line", "ship-of-the-line"),
        ("U-boats", "submarine"),
        ("contaner ships", "container-ship"),
        ("destoryer", "destroyer"),
        ("cableships", "cable-layer"),
        ("cargo ship", "cargo-ship"),
        ("ship that carries crude oil", "tanker"),
        ("cargo ship that carries crude oil", "tanker"),
        ("periscope and conning tower", "submarine"),
        ("not a tanker but a bulk carrier", "bulk-carrier"),
        ("a frigate or destroyer", "warship"),
        ("the wreck of a tanker", "tanker"),
        ("a shipwreck", "shipwreck"),
        ("a cargo submarine", "submarine"),
        ('USS "Clipper", formerly the yacht "Dawn", was a patrol boat of the Navy.', "patrol-boat"),
        ("Nevis was the lead ship of a class of corvettes. " + "She sailed on. " * 9, "corvette"),
        ("Hale (DD-642) was laid down in 1942 and commissioned in 1943.", "destroyer"),
        ("chocolate cake recipe", None),
        ("a dog playing in the park", None),
        ("junk food", None),
        ("cargo pants", None),
        ("a tug on the Thames", "tugboat"),
        ("wooden clipper", "clipper"),
        ("a furry dog", None),
        ("ice cream", None),
        ("Kreuzfahrtschiff", "cruise-ship"),
        ("подводная лодка", "submarine"),
        ("ein Hund im Park", None),
        ("\uff46\uff45\uff52\uff52\uff59", "ferry"),
    ],
)
def test_a_description_gets_its_class_on_a_new_installation(class_of, text, slug):
    assert class_of(text) == slug


@pytest.mark.parametrize(
    "text", ["a large banker", "it was destroyed", "a tanner", "merry", "bring linens", "a kayac"]
)
def test_ordinary_words_are_not_taken_for_typos(text):
    assert FINDER.find(text) == []


def test_a_ship_without_cargo_may_be_a_cargo_ship():
    assert FINDER.find("a ship without cargo") == []
    assert FINDER.find("not a cargo ship")[0].is_denied


def test_every_name_of_every_type_is_found_whole():
    for position, node in enumerate(TREE):
        for name in (node.label, *node.synonyms):
            (mention,) = FINDER.find(f"We saw the {name} there.")
            assert (mention.position, mention.wording) == (position, name)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=6) | st.sampled_from(["tug", " ", "İ", '"', "cargo", "tankr"])))
def test_mentions_in_any_text_are_in_order_and_quote_it(pieces):
    text = "".join(pieces)
    mentions = FINDER.find(text)
    assert all(mention.wording in text for mention in mentions)
    assert all(a.end <= b.start for a, b in zip(mentions, mentions[1:]))  # noqa: B905, RUF007


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["word", "end.", "\n", "longer " * 30, "Why?"]), max_size=80))
def test_passages_keep_every_word_of_an_article(pieces):
    article = " ".join(pieces)
    assert " ".join(passages.split(article)).split() == article.split()
