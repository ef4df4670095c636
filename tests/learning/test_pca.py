import numpy as np
import pytest

from learning.pca import principal_axes


def test_the_axes_are_those_of_a_dense_svd_up_to_sign():
    vectors = 3 + np.random.default_rng(0).standard_normal((300, 6)) * [1, 9, 1, 5, 0.5, 3]
    mean, axes = principal_axes(vectors, 3)
    expected = np.linalg.svd(vectors - vectors.mean(axis=0))[2][:3]
    assert mean == pytest.approx(vectors.mean(axis=0))
    assert np.abs(expected @ axes) == pytest.approx(np.eye(3), abs=1e-3)
