import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lsa_engine
from lsa_engine import Space

TEXTS = [
    "A tanker carries crude oil.",
    "Crude petroleum is carried in bulk.",
    "The frigate is a warship with guns.",
    "A warship of the navy.",
]


@pytest.fixture(scope="module")
def space():
    return lsa_engine.fit(TEXTS, k=2)


@pytest.fixture
def saved(space, tmp_path):
    arrays, manifest = space.to_arrays()
    for name, array in arrays.items():
        np.save(tmp_path / name, array, allow_pickle=False)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    return tmp_path


def test_search_finds_related_texts_that_share_no_word_with_the_query(space):
    assert {index for index, _ in space.search("tanker", top=2)} == {0, 1}


def test_a_new_form_of_a_known_word_is_understood(space):
    assert space.search("FRIGATES") == space.search("frigate") != []


@pytest.mark.parametrize("query", ["", "the", "aardvark zeppelin"])
def test_an_unknown_query_finds_nothing(space, query):
    assert space.search(query) == []
    assert not space.fold_in(query).any()


def test_a_word_outside_the_kept_factors_finds_nothing():
    assert lsa_engine.fit(["oil tanker", "oil barge", "kayak"], k=1).search("kayak") == []


def test_results_are_best_first_and_equal_ones_by_index(corpus):
    space = lsa_engine.fit(corpus[:101] * 5, k=37)
    indices, cosines = zip(*space.search(corpus[100], top=7), strict=True)
    assert indices[:5] == (100, 201, 302, 403, 504)
    assert indices[6] == indices[5] + 101
    assert list(cosines) == sorted(cosines, reverse=True)


def test_top_is_a_limit(space):
    assert [len(space.search("oil", top)) for top in (0, 3, 99)] == [0, 3, 4]


@pytest.mark.parametrize("top", [-1, 2.5, None])
def test_a_bad_top_is_named(space, top):
    with pytest.raises(ValueError, match="top must be a whole number"):
        space.search("oil", top)


@pytest.mark.parametrize("query", [None, b"oil", ["oil"]])
def test_a_query_must_be_a_string(space, query):
    with pytest.raises(TypeError, match="must be a string"):
        space.search(query)


def test_matching_words_are_the_querys_own_with_the_rarest_first(space):
    assert space.matching_words("crude Tankers, the tanker, guns", TEXTS[0]) == ["tankers", "crude"]


def test_a_space_comes_back_from_mapped_arrays_and_json(space, saved):
    arrays = {path.stem: np.load(path, mmap_mode="r") for path in saved.glob("*.npy")}
    loaded = Space.from_arrays(arrays, json.loads((saved / "manifest.json").read_text()))
    assert isinstance(loaded.term_vectors, np.memmap)
    assert (loaded.device, loaded.search("oils")) == ("cpu", space.search("oils"))


def test_a_foreign_or_incomplete_space_is_refused(space):
    arrays, manifest = space.to_arrays()
    with pytest.raises(ValueError, match="format 99"):
        Space.from_arrays(arrays, manifest | {"format": 99})
    with pytest.raises(ValueError, match="lacks its term_weights"):
        Space.from_arrays({}, manifest)


def test_loading_and_querying_import_nothing_heavy(saved):
    script = """
import json, pathlib, sys, numpy, lsa_engine
folder = pathlib.Path(sys.argv[1])
arrays = {path.stem: numpy.load(path) for path in folder.glob("*.npy")}
manifest = json.loads((folder / "manifest.json").read_text())
assert lsa_engine.Space.from_arrays(arrays, manifest).search("crude oils")
assert not {"scipy", "sklearn", "nltk", "cupy"} & set(sys.modules)
"""
    root = Path(lsa_engine.__file__).parent.parent
    assert subprocess.run([sys.executable, "-c", script, saved], cwd=root).returncode == 0
