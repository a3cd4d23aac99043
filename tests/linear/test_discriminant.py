from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.linear.discriminant import LEAST_VARIANCE, ClassStatistics, Discriminant, softmax


def test_two_gaussians_by_hand():
    # The means are -1 and 1 and the variance is 1/4, so w = m / (1/4) and b = log(1/2) - 2.
    z = np.array([[-1.5], [-0.5], [0.5], [1.5]])
    weights, intercepts = ClassStatistics(z, np.array([0, 0, 1, 1]), np.ones(4), 2).discriminant(
        0.4
    )
    assert weights == pytest.approx(np.array([[-4, 4]]))
    assert intercepts == pytest.approx([np.log(0.5) - 2] * 2)


@given(st.integers(0, 10**6), st.sampled_from([3, 60]), st.floats(0.01, 1))
def test_probabilities_are_those_of_gaussians(seed, width, shrinkage):
    rng = np.random.default_rng(seed)
    labels, weights = np.arange(20) % 3, 1 + rng.random(20)
    z = rng.normal(size=(20, width)) + 0.3 * labels[:, None]
    means = np.array([np.average(z[labels == k], 0, weights[labels == k]) for k in range(3)])
    measured = np.cov((z - means[labels]).T, aweights=weights, bias=True)
    diagonal = np.diag(np.maximum(measured.diagonal(), LEAST_VARIANCE))
    inverse = np.linalg.inv((1 - shrinkage) * measured + shrinkage * diagonal)
    distances = np.array([[(row - m) @ inverse @ (row - m) for m in means] for row in z])
    expected = softmax(np.log(np.bincount(labels, weights)) - distances / 2)
    w, b = ClassStatistics(z, labels, weights, 3).discriminant(shrinkage)
    assert softmax(z @ w + b) == pytest.approx(expected, abs=1e-8)


def test_without_shrinkage_it_is_scikit_learns():
    peer = pytest.importorskip("sklearn.discriminant_analysis")
    labels = np.arange(90) % 3
    z = np.random.default_rng(0).normal(size=(90, 4)) + labels[:, None]
    w, b = ClassStatistics(z, labels, np.ones(90), 3).discriminant(0)
    expected = peer.LinearDiscriminantAnalysis(solver="lsqr").fit(z, labels).predict_proba(z)
    assert softmax(z @ w + b) == pytest.approx(expected)


def test_it_nears_the_bayes_rate_and_a_rare_class_is_not_outvoted():
    rng = np.random.default_rng(0)
    labels = (np.arange(20_000) % 10 == 0) * 1
    X = np.exp(rng.normal(size=(20_000, 4)) + labels[:, None])  # the means are 2 apart
    predicted = Discriminant().fit(X[:5000], labels[:5000]).predict(X[5000:])
    for k in 0, 1:  # the rarer recall has a standard error of 0.01
        recall = np.mean(predicted[labels[5000:] == k] == k)
        assert recall == pytest.approx(NormalDist().cdf(1), abs=0.03)
