from lsa_engine import stem


def test_forms_of_a_word_share_a_stem_whatever_their_case():
    assert {stem(word) for word in ("Carry", "carries", "carried", "CARRYING")} == {"carri"}
    assert stem("ferries") == stem("ferry") != stem("ferrous")


def test_words_of_other_scripts_are_their_own_stems():
    assert [stem(word) for word in ("танкер", "油轮", "1987")] == ["танкер", "油轮", "1987"]
