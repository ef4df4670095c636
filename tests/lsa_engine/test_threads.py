import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import lsa_engine
from lsa_engine import chunks, cpu, threads


@pytest.fixture
def cores(monkeypatch):
    def use(count):
        for module in (chunks, cpu, threads):
            monkeypatch.setattr(module, "CORES", count)

    monkeypatch.setattr(cpu, "BAND_ENTRIES", 1000)
    monkeypatch.setattr(cpu, "BAND_MULTIPLICATIONS", 10_000)
    monkeypatch.setattr(cpu, "LARGE_ENTRIES", 1000)
    use(3)
    return use


def test_the_number_of_cores_changes_only_the_rounding(corpus, cores):
    three = lsa_engine.fit(corpus, 20)
    cores(1)
    one = lsa_engine.fit(corpus, 20)
    np.testing.assert_allclose(three.document_vectors, one.document_vectors, atol=5e-3)


def test_fits_in_several_threads_give_the_same_bytes(corpus, cores):
    with ThreadPoolExecutor(3) as pool:
        spaces = list(pool.map(lambda _: lsa_engine.fit(corpus, 10).to_arrays(), range(3)))
    np.testing.assert_equal(spaces[1:], spaces[:-1])


def test_overlapping_fits_give_blas_its_threads_back():
    entered, first_left = threading.Event(), threading.Event()

    def second():
        with cpu.Cpu().running():
            entered.set()
            first_left.wait(5)

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        before = threadpool_info()
        with cpu.Cpu().running():
            overlapping = pool.submit(second)
            entered.wait(0.1)
        first_left.set()
        overlapping.result()
        assert threadpool_info() == before


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_after_a_fit_can_train(corpus, cores):
    expected = lsa_engine.fit(corpus, 10).singular_values
    with multiprocessing.get_context("fork").Pool(1) as pool:
        space = pool.apply_async(lsa_engine.fit, (corpus, 10)).get(timeout=30)
    np.testing.assert_array_equal(space.singular_values, expected)
