"""The approximate index against the exact one, over the same rows."""

from functools import cache

import faiss
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from learning.index.approximate import ApproximateIndex
from learning.index.exact import Index, QueryVector
from learning.index.inverted_lists import Lists, list_count
from learning.sparse_rows import SparseRows
from lsa_engine.space import unit

IMAGES, DIMENSIONS, TYPES = 4000, 32, 6
WEIGHTS = {"visual": (1, 0, 0), "hybrid": (0.6, 0.1, 0.3), "lsa": (0, 1, 0)}
seeds = st.integers(0, 2**32)
quickly = settings(max_examples=25, deadline=None, derandomize=True)


@cache
def indexes():
    """Half the images have one tag, and so tie in the LSA space. Ids are not in the rows' order."""
    random = np.random.default_rng(0)
    clusters = random.integers(40, size=IMAGES)
    centres = random.standard_normal((40, DIMENSIONS), np.float32)
    visual = unit(centres[clusters] + 0.5 * random.standard_normal((IMAGES, DIMENSIONS), "f4"))
    said = np.where(random.random(IMAGES) < 0.05, random.integers(TYPES, size=IMAGES), clusters)
    chances = np.eye(TYPES, dtype=np.float32)[said % TYPES]
    chances[::2] = (chances[::2] + random.dirichlet([0.2] * TYPES, IMAGES // 2)) / 2
    type, basis = SparseRows.of(chances, 0.01), unit(random.random((TYPES, 8), np.float32))
    lsa = SparseRows(type.weights, basis)
    lists, members = Lists.trained(visual, list_count(IMAGES)), random.permutation(IMAGES)
    lists.add(visual[members], members)
    ids = random.permutation(IMAGES) + 1
    approximate = ApproximateIndex(ids, visual, lsa, type, lists, members, has_captions=False)
    return approximate, Index(ids, visual, lsa[:], type[:])


def probe_for(seed, mode, is_photo=True):
    random, exact = np.random.default_rng(seed), indexes()[1]
    row = random.integers(IMAGES)
    look = exact.visual[row] if is_photo else unit(random.standard_normal(DIMENSIONS, np.float32))
    return QueryVector(look, exact.lsa[row], exact.type[row]).weighted(*WEIGHTS[mode])


@pytest.mark.parametrize("mode", WEIGHTS)
@pytest.mark.parametrize("is_photo", [True, False])
def test_nearly_all_of_the_ten_best_are_found(mode, is_photo):
    probes = [probe_for(seed, mode, is_photo) for seed in range(50)]
    found = [np.isin(*(index.rank(probe, 10)[0] for index in indexes())) for probe in probes]
    assert np.mean(found) >= 0.98


@quickly
@given(seeds, st.integers(1, 500))
def test_lsa_is_exact_and_equal_scores_go_by_id(seed, top):
    approximate, exact = indexes()
    probe = probe_for(seed, "lsa")
    rows, scores = approximate.rank(probe, top)
    assert scores == pytest.approx(exact.rank(probe, top)[1], abs=2e-5)
    everything = sorted(zip(-(approximate.lsa @ probe.lsa).round(5), exact.image_ids, strict=True))
    assert exact.image_ids[rows].tolist() == [id for _, id in everything[:top]]


@quickly
@given(seeds, st.sampled_from(list(WEIGHTS)), st.integers(0, 400))
def test_a_shorter_ranking_is_the_start_of_a_longer_one(seed, mode, top):
    index, probe = indexes()[0], probe_for(seed, mode, is_photo=False)
    assert index.rank(probe, top)[0].tolist() == index.rank(probe, 401)[0][:top].tolist()


@quickly
@given(seeds, st.sampled_from(list(WEIGHTS)), st.sampled_from([0, 0.002, 0.02, 0.3]))
def test_a_filter_gives_each_eligible_image_once_with_its_exact_score(seed, mode, share):
    (approximate, exact), probe = indexes(), probe_for(seed, mode)
    eligible = np.random.default_rng(seed).random(IMAGES) < share
    rows, scores = approximate.rank(probe, IMAGES, eligible)
    assert sorted(rows) == np.flatnonzero(eligible).tolist()
    assert scores == pytest.approx(exact.parts(probe, rows).sum(axis=1), abs=2e-5)


def test_a_search_leaves_the_openmp_threads_that_the_encoder_shares():
    with threadpool_limits(2, "openmp"):
        indexes()[0].rank(probe_for(0, "visual"), 5)
        assert faiss.omp_get_max_threads() == 2


def test_a_filter_for_images_unlike_the_query_finds_the_best_of_them():
    found = []
    for seed in range(30):
        probe = probe_for(seed, "hybrid")
        eligible = indexes()[1].type.argmax(axis=1) == (probe.type.argmax() + 1) % TYPES
        found.append(np.isin(*(index.rank(probe, 10, eligible)[0] for index in indexes())))
    assert np.mean(found) >= 0.98
