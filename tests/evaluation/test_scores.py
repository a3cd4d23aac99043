import numpy as np
import pytest

from boolmodel.evaluation.scores import Scores, accuracy_interval, standard_error, student_t


def test_scores_worked_on_paper():
    scores = Scores.count(np.array([0, 0, 0, 0, 1, 1]), np.array([0, 0, 0, 1, 1, 0]), 3)
    assert scores.confusion.tolist() == [[3, 1, 0], [1, 1, 0], [0, 0, 0]]
    assert scores.error_rate == pytest.approx(1 / 3)
    assert scores.recall == pytest.approx([0.75, 0.5, np.nan], nan_ok=True)
    assert scores.precision == pytest.approx([0.75, 0.5, np.nan], nan_ok=True)
    assert scores.mean_class_accuracy == 0.625
    assert (scores.majority.error_rate, scores.majority.mean_class_accuracy) == (1 / 3, 0.5)


def test_independent_rows_give_the_binomial_error():
    right = np.arange(100) < 80
    error = standard_error(np.zeros(100, int), right, np.arange(100))
    assert error == pytest.approx((0.8 * 0.2 / 99) ** 0.5)


@pytest.mark.parametrize(("classes", "groups"), [(2, 24), (6, 12), (6, 18)])
def test_the_interval_covers_the_truth_although_rows_come_in_groups(classes, groups):
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(groups), 30)
    truth, trials = units % classes, 400
    covered = {"groups": 0, "rows": 0}
    for _ in range(trials):
        right = rng.random(len(units)) < rng.beta(3, 1, groups)[units]  # 0.75 on average
        for name, independent in ("groups", units), ("rows", np.arange(len(units))):
            low, high = accuracy_interval(truth, right, independent)
            covered[name] += low <= 0.75 <= high
    assert covered["groups"] / trials == pytest.approx(0.95, abs=3 * (0.95 * 0.05 / trials) ** 0.5)
    assert covered["rows"] / trials < 0.7


def test_no_mistake_is_no_certainty():
    low, high = accuracy_interval(np.arange(20) % 2, np.ones(20), np.arange(20))
    assert (low, high) == pytest.approx((20 / (20 + 2.101**2), 1), abs=1e-3)


def test_student_t_is_near_scipys():
    stats = pytest.importorskip("scipy.stats")
    for freedom in range(1, 50):
        assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.02)
