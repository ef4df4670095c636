import numpy as np
import pytest

import lsa_engine
from lsa_engine import devices, gpu

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def cupy():
    try:
        return gpu.Gpu().xp
    except lsa_engine.NoGpuError as error:
        pytest.skip(str(error))


def assert_same_space(cuda, cpu):
    assert (cuda.device, cpu.device) == ("cuda", "cpu")
    assert {type(array) for array in cuda.to_arrays()[0].values()} == {np.ndarray}
    np.testing.assert_allclose(cuda.singular_values, cpu.singular_values, rtol=1e-4)
    np.testing.assert_allclose(cuda.term_vectors[:, :5], cpu.term_vectors[:, :5], atol=1e-3)
    cosines = [space.document_vectors @ space.fold_in("w1 w2 w3") for space in (cuda, cpu)]
    np.testing.assert_allclose(*cosines, atol=2e-3)


@pytest.mark.parametrize("weighting", ["tfidf", "log-entropy"])
@pytest.mark.parametrize("size", [100, 1500], ids=["exact", "iterative"])
def test_both_devices_train_the_same_space(corpus, weighting, size):
    texts = ["", *corpus[:size]]
    assert_same_space(*(lsa_engine.fit(texts, 30, weighting, name) for name in ("cuda", "cpu")))


@pytest.mark.parametrize("size", [50, 700], ids=["exact", "iterative"])
def test_both_devices_train_the_same_tagged_space(corpus, size):
    mixtures = np.random.default_rng(0).poisson(0.2, (size, 10))
    parts = (corpus[:10], mixtures, corpus[10 : 10 + size], corpus[-size:])
    assert_same_space(*(lsa_engine.fit_tagged(*parts, 30, device=name) for name in ("cuda", "cpu")))


def test_the_gpu_gives_the_same_output_twice(corpus):
    first, second = (lsa_engine.fit(corpus * 10, 50, device="cuda") for _ in range(2))
    np.testing.assert_array_equal(first.term_vectors, second.term_vectors)


@pytest.mark.parametrize(("texts", "rank"), [([], 0), (["the"], 0), (["tug", "tug"], 1)])
def test_the_gpu_takes_tiny_corpora(texts, rank):
    assert lsa_engine.fit(texts, device="cuda").k == rank


def test_the_gpu_clamps_k_to_the_rank(corpus):
    assert lsa_engine.fit(corpus[:30] * 30, 50, device="cuda").k == 30


def test_auto_takes_the_gpu_for_large_problems_only(corpus, monkeypatch):
    assert lsa_engine.fit(corpus).device == "cpu"
    monkeypatch.setattr(devices, "GPU_WORK", 1000)
    assert lsa_engine.fit(corpus).device == "cuda"


def test_a_full_gpu_gives_a_clear_message(corpus, cupy):
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(size=2**16)
    try:
        with pytest.raises(lsa_engine.OutOfGpuMemoryError, match="Lower k"):
            lsa_engine.fit(corpus, device="cuda")
    finally:
        pool.set_limit(size=0)


def test_training_hands_the_gpu_memory_back(corpus, cupy):
    lsa_engine.fit(corpus, device="cuda")
    assert cupy.get_default_memory_pool().total_bytes() == 0
