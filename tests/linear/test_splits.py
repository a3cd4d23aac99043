import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.linear.splits import (
    JITTER,
    SIMPLICITY,
    backward_elimination,
    forward_selection,
    logistic_regression,
)


@given(st.integers(0, 10**6), st.sampled_from([[], [5], [2, 0]]))
def test_forward_selection_equals_a_search_of_determinants(seed, start):
    rng = np.random.default_rng(seed)
    z, weights = rng.normal(size=(40, 8)) @ rng.normal(size=(8, 8)), 1 + rng.random(40)
    targets = z[:, :4] @ rng.normal(size=(4, 2)) + 3 * rng.normal(size=(40, 2))
    S = np.cov(np.hstack([z, targets]).T, aweights=weights, bias=True)
    S += np.diag([JITTER] * 8 + [1e-3] * 2)

    def left(chosen):
        both = [*chosen, 8, 9]
        return np.linalg.det(S[np.ix_(both, both)]) / np.linalg.det(S[np.ix_(chosen, chosen)])

    chosen = [*start]
    for _ in range(3):
        merits = {
            v: (1 - left([*chosen, v]) / left(chosen)) * (1 - SIMPLICITY * v / 7)
            for v in range(8)
            if v not in chosen
        }
        chosen.append(max(merits, key=merits.get))
    assert forward_selection(z, targets, weights, start, 3) == chosen


def test_of_two_about_equally_good_variables_the_earlier_is_chosen():
    rng = np.random.default_rng(0)
    target = rng.normal(size=(500, 1))
    noise = rng.normal(size=(500, 1))
    z = np.hstack([target + 1.005 * noise, target + noise])
    assert forward_selection(z, target, np.ones(500), [], 1) == [0]


def test_logistic_regression_is_scikit_learns():
    peer = pytest.importorskip("sklearn.linear_model")
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(300, 3)), 1 + rng.random(300)
    y = X @ [1.5, -1, 0] + rng.logistic(size=300) > 0
    b, _ = logistic_regression(X, 1.0 * y, weights, np.full(3, 2.0))
    fitted = peer.LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8).fit(X, y, weights)
    assert b == pytest.approx(fitted.coef_[0], abs=0.005)


def test_backward_elimination_by_hand():
    # With a diagonal Hessian the terms save b^2 h / 2 = 4.5, 0.1 and 2.
    b, hessian = np.array([0, 3.0, 1, -1]), np.diag([1, 1, 0.2, 4])
    assert backward_elimination(b, hessian, [7, 8, 9], 0.2, 3) == [0, 2]
    assert backward_elimination(b, hessian, [7, 8, 9], 0.2, 1) == [0]
    assert backward_elimination(b, hessian, [7, 8, 7], 0.05, 1) == [0, 2]
