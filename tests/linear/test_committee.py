import numpy as np
import pytest

from boolmodel import Committee, Discriminant
from boolmodel.linear import committee
from boolmodel.linear.committee import RIDGE, KernelRidge
from boolmodel.linear.discriminant import ClassStatistics


def test_with_every_row_as_a_centre_it_is_kernel_ridge_regression():
    rng = np.random.default_rng(0)
    z, labels, weights = rng.normal(size=(40, 5)).round(2), np.arange(40) % 3, 1 + rng.random(40)
    stats = ClassStatistics(z, labels, weights, 3)
    model, new = KernelRidge.fit(stats, 1 + rng.random(5), rng), rng.normal(size=(9, 5))

    def closeness(rows):
        return np.array([[np.exp(-model.scales @ (a - b) ** 2) for b in z] for a in rows])

    targets = np.eye(3)[labels] - stats.shares
    heights = np.linalg.solve(closeness(z) + np.diag(RIDGE / weights), targets)
    assert model.points(new) == pytest.approx(closeness(new) @ heights, abs=0.01)


def test_a_kernels_contributions_by_hand():
    # From (0, 0) to (2, 1) the distance goes from 4 to 1: by -4 through x and by +1 through y.
    model = KernelRidge(np.array([[2.0, 0]]), np.ones(2), np.ones((1, 1)))
    baseline, parts = model.contributions(np.array([2.0, 1]))
    assert baseline == pytest.approx([np.exp(-4)])
    assert parts[:, 0] == pytest.approx((np.exp(-1) - np.exp(-4)) * np.array([4, -1]) / 3)


def test_it_learns_an_interaction_of_a_nominal_and_a_numeric_column_with_gaps():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 6)).astype(object)
    X[:, 0] = rng.choice(["red", "green", "blue", "grey"], 900)
    y = np.isin(X[:, 0], ["red", "grey"]) ^ (X[:, 1] > 0)
    X[:, 2:][rng.random((900, 4)) < 0.2] = None
    assert Committee().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.93
    assert Discriminant().fit(X[:500], y[:500]).score(X[500:], y[500:]) < 0.6


def test_the_model_does_not_grow_with_a_long_table(monkeypatch):
    for module, name, value in [
        (committee, "MAX_CENTRES", 50),
        (committee, "MAX_LEAVES", 20),
        (committee, "TREES", 3),
    ]:
        monkeypatch.setattr(module, name, value)
    rng = np.random.default_rng(0)
    model = Committee().fit(rng.normal(size=(30_000, 3)), rng.integers(2, size=30_000))
    assert len(model.bumps_.centres) < 50 + 3 * 50**0.5
    assert model.forest_.n_leaves_ <= 3 * 20
