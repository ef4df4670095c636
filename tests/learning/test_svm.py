import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from learning.recognition.svm import Svm, signs_of
from lsa_engine.space import unit


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([0.3, 1, 10]))
def test_the_linear_machine_is_that_of_scikit_learn(seed, cost):
    vectors = unit(np.random.default_rng(seed).normal(size=(30, 8)))
    labels = np.arange(30) % 3
    theirs = LinearSVC(C=cost, fit_intercept=False, tol=1e-8).fit(vectors, labels)
    ours = Svm.fit(vectors, signs_of(labels, 3), None, cost)
    assert np.allclose(ours.margins(vectors), theirs.decision_function(vectors), atol=0.02)


def test_the_radial_kernel_separates_what_no_line_can():
    angles = np.linspace(0, 2 * np.pi, 80, endpoint=False)
    vectors, labels = np.column_stack([np.cos(angles), np.sin(angles)]), np.arange(80) // 20 % 2
    svm = Svm.fit(vectors, signs_of(labels, 2))
    assert (svm.margins(vectors).argmax(axis=1) == labels).all()


def test_only_wrong_starting_margins_are_corrected_and_only_nearby():
    vectors, start = np.eye(3), np.array([[2.0], [-2], [-2]])
    svm = Svm.fit(vectors, np.array([[1.0], [1], [0]]), decay=6, start=start)
    assert len(svm.support) == 1
    assert np.allclose(start + svm.margins(vectors), [[2], [0.9], [-2]], atol=0.1)
