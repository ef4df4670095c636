import pytest

from learning.names import NameIndex, plural, singular, type_names
from learning.tree import TypeNode


@pytest.mark.parametrize(
    ("one", "many"),
    [("tug", "tugs"), ("ferry", "ferries"), ("buoy", "buoys"), ("ketch", "ketches")],
)
def test_plural_and_singular_undo_each_other(one, many):
    assert (plural(one), singular(many, {one})) == (many, one)
    assert NameIndex([(one, 1)]).find(many.upper()) == 1


def test_a_word_whose_singular_is_unknown_stays():
    assert singular("planes", {"plan"}) == "planes"


def test_no_synonym_hides_a_label_and_punctuation_is_no_name():
    tug, pusher = TypeNode("tug", "Tug"), TypeNode("pusher", "Pusher", synonyms=["tug", "-"])
    index = NameIndex(type_names([tug, pusher]))
    assert (index.find("tugs"), index.find("?")) == (tug, None)
