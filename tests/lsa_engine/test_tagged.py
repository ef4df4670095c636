import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import normalize

import lsa_engine
from lsa_engine import tagged

seeded = settings(max_examples=50, deadline=None, derandomize=True, database=None)
text = st.lists(st.sampled_from([f"w{n}" for n in range(12)]), max_size=6).map(" ".join)
TAGS = ["oil tanker", "navy frigate"]


@st.composite
def catalogues(draw):
    tags = draw(st.lists(text, max_size=5))
    captions = draw(st.lists(st.just("") | text, max_size=12))
    votes = np.random.default_rng(draw(st.integers(0, 999))).poisson(
        0.5, (len(captions), len(tags))
    )
    return tags, votes, captions, draw(st.lists(text, max_size=4))


def joined(tags, votes, captions):
    return [
        " ".join([*np.repeat(tags, row), caption])
        for row, caption in zip(votes, captions, strict=True)
    ]


def cosines(vectors):
    return vectors @ vectors.T


@seeded
@given(catalogues())
def test_tfidf_gives_the_space_of_the_joined_texts(catalogue):
    tags, votes, captions, passages = catalogue
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tagged, "SLICE_ENTRIES", 10)
        factored = lsa_engine.fit_tagged(*catalogue, weighting="tfidf")
    plain = lsa_engine.fit(joined(tags, votes, captions) + passages, weighting="tfidf")

    np.testing.assert_allclose(factored.singular_values, plain.singular_values, atol=1e-4)
    vectors = np.vstack([factored.fold_in_mixtures(votes, captions), factored.document_vectors])
    np.testing.assert_allclose(cosines(vectors), cosines(plain.document_vectors), atol=1e-3)


@seeded
@given(catalogues())
def test_log_entropy_gives_the_dense_svd_of_mixed_unit_rows(catalogue):
    tags, votes, captions, passages = catalogue
    # At full rank, a plain space holds the texts' weighted unit rows, merely rotated.
    plain = lsa_engine.fit([*tags, *passages, *filter(None, captions)])
    tag_rows, passage_rows, caption_rows = np.split(
        plain.document_vectors, [len(tags), len(tags) + len(passages)]
    )
    images = votes / 3 @ tag_rows
    images[np.flatnonzero(list(map(bool, captions)))] += caption_rows
    rows = np.vstack([images, passage_rows])
    rows = normalize(rows) if rows.size else rows

    space = lsa_engine.fit_tagged(tags, sparse.coo_array(votes / 3), captions, passages)

    expected = np.linalg.svd(rows, compute_uv=False)
    np.testing.assert_allclose(space.singular_values, expected[expected > 1e-3], atol=1e-4)
    vectors = np.vstack([space.fold_in_mixtures(votes / 3, captions), space.document_vectors])
    np.testing.assert_allclose(cosines(vectors), cosines(rows), atol=1e-3)


def test_many_captions_are_iterated_on_and_give_the_same_leading_factors(corpus):
    tags, captions = corpus[:20], corpus[20:620] + [""] * 400
    votes = np.random.default_rng(0).poisson(0.1, (1000, 20))
    factored = lsa_engine.fit_tagged(tags, votes, captions, k=60, weighting="tfidf")
    plain = lsa_engine.fit(joined(tags, votes, captions), k=60, weighting="tfidf")
    np.testing.assert_allclose(factored.singular_values[:30], plain.singular_values[:30], rtol=1e-3)
    np.testing.assert_allclose(factored.term_vectors[:, :5], plain.term_vectors[:, :5], atol=1e-3)


def test_a_space_is_no_larger_for_more_images():
    few, many = (lsa_engine.fit_tagged(TAGS, np.tile(np.eye(2), (n, 1))) for n in (1, 50_000))
    sizes = [sum(array.size for array in space.to_arrays()[0].values()) for space in (few, many)]
    assert sizes[0] == sizes[1]


def test_search_finds_passages():
    space = lsa_engine.fit_tagged(TAGS, np.eye(2), passages=["frigates escort", "crude oil"])
    assert space.search("oil", top=1)[0][0] == 1


def test_the_callers_mixtures_are_left_alone():
    mixtures = sparse.csr_array(([2.0, 0.0], [1, 0], [0, 2]), dtype=np.float32)
    lsa_engine.fit_tagged(TAGS, mixtures)
    assert (mixtures.data.tolist(), mixtures.indices.tolist()) == ([2, 0], [1, 0])


@pytest.mark.parametrize(
    ("mixtures", "captions", "message"),
    [
        (np.eye(3), None, "each of 2 tags"),
        (np.ones(2), None, "each of 2 tags"),
        (np.eye(2), ["red"], "1 captions for 2 images"),
        (-np.eye(2), None, "not negative"),
        (np.full((1, 2), np.nan), None, "finite"),
    ],
)
def test_bad_mixtures_are_named(mixtures, captions, message):
    with pytest.raises(ValueError, match=message):
        lsa_engine.fit_tagged(TAGS, mixtures, captions)


@pytest.mark.parametrize("name", ["tag_texts", "captions", "passages"])
def test_one_string_is_not_taken_for_a_list_of_letters(name):
    arguments = {"tag_texts": ["oil", "tug"], "mixtures": np.eye(2), name: "ab"}
    with pytest.raises(TypeError, match=f"{name} must be a list of strings"):
        lsa_engine.fit_tagged(**arguments)


def test_generators_tuples_and_missing_captions_are_taken():
    tags, passages = ["oil tanker", "tug"], ["crude oil"]
    expected = lsa_engine.fit_tagged(tags, np.eye(2), ["", "red"], passages)
    space = lsa_engine.fit_tagged(iter(tags), ((1, 0), (0, 1)), iter([None, "red"]), iter(passages))
    np.testing.assert_equal(space.to_arrays(), expected.to_arrays())


@pytest.mark.parametrize(
    ("mixtures", "captions", "message"),
    [
        ([[1, 0, 0]], None, "one column for each of 2 tags"),
        ([[np.nan, 0]], None, "finite"),
        ([[1, 0]], ["red", "grey"], "2 captions for 1 images"),
    ],
)
def test_bad_mixtures_are_not_folded_in(mixtures, captions, message):
    space = lsa_engine.fit_tagged(["oil tanker", "tug"], np.eye(2))
    with pytest.raises(ValueError, match=message):
        space.fold_in_mixtures(mixtures, captions)
