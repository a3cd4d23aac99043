import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.core.dataset import Dataset, Sample
from boolmodel.evaluation.calibration import Calibration
from boolmodel.evaluation.folds import Folds
from boolmodel.evaluation.results import Evaluation
from boolmodel.evaluation.scores import Coverage, Roc, Scores
from boolmodel.reference import scores as reference

scored = st.lists(st.tuples(st.booleans(), st.integers(0, 8)), max_size=30).map(
    lambda pairs: [np.array(x) for x in zip(*pairs, (True, 3), (False, 5), strict=True)]
)
# The example of the manual: whether each of six patches is a polyp, and its probability of that.
POLYP = np.array([1, 1, 0, 1, 0, 0], bool)
P = np.array([0.95, 0.85, 0.75, 0.45, 0.15, 0.05])


def test_curves_worked_on_paper():
    roc, right, confidence = Roc.of(POLYP, P), (P > 0.5) == POLYP, np.maximum(P, 1 - P)
    assert roc.auc == pytest.approx(8 / 9)
    assert roc.at_specificity(0.9) == pytest.approx((2 / 3, 0.85))
    assert roc.at_specificity(2 / 3) == (1, 0.45)
    assert Calibration.of(right, confidence).error == pytest.approx(1.7 / 6)
    assert Coverage.of(right, confidence).at_confidence(0.8) == (4 / 6, 0)


@given(scored)
def test_the_auc_is_the_share_of_pairs_in_order(rows):
    positive, scores = rows
    assert Roc.of(positive, scores).auc == pytest.approx(reference.auc(positive, scores))


@given(scored, st.sampled_from([0, 0.5, 0.75, 1]))
def test_sensitivity_is_the_best_of_all_thresholds(rows, least):
    positive, scores = rows
    best = reference.sensitivity_at(least, positive, scores)
    assert Roc.of(positive, scores).at_specificity(least)[0] == pytest.approx(best)


@given(scored)
def test_calibration_and_accuracy_equal_their_loops(rows):
    right, confidence = rows[0], (rows[1] + 2) / 10  # on the very edges of the bins
    expected = reference.calibration_error(right, confidence)
    assert Calibration.of(right, confidence).error == pytest.approx(expected)
    truth, predicted = rows[1] % 3, rows[0].astype(int)
    expected = reference.mean_class_accuracy(truth, predicted)
    assert Scores.count(truth, predicted, 3).mean_class_accuracy == pytest.approx(expected)


def test_true_probabilities_are_calibrated():
    rng, n = np.random.default_rng(0), 40_000
    confidence = rng.uniform(0.5, 1, n)
    right = rng.random(n) < confidence
    noise = 3 * (0.25 / (n / 5)) ** 0.5  # three standard errors of a bin's accuracy
    assert Calibration.of(right, confidence).error < noise
    assert Calibration.of(right, confidence**0).error == pytest.approx(0.25, abs=noise)


def evaluation(truth, probabilities, units):
    rows = np.arange(len(truth))
    folds = Folds(np.zeros((1, len(truth)), int), rows, units, units, "")
    dataset, classes = Dataset((Sample(),) * len(truth)), np.arange(probabilities.shape[1])
    return Evaluation(dataset, classes, truth, probabilities[None], folds, [])


def test_the_macro_auc_equals_scikit_learns():
    metrics, rng = pytest.importorskip("sklearn.metrics"), np.random.default_rng(0)
    truth = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    counts = rng.integers(1, 4, (200, 3)) + np.eye(3)[truth]  # with many ties
    shares = counts / counts.sum(axis=1, keepdims=True)
    expected = metrics.roc_auc_score(truth, shares, multi_class="ovr")
    assert evaluation(truth, shares, np.arange(200)).auc == pytest.approx(expected)


def test_the_aucs_interval_covers_the_truth_although_rows_come_in_groups():
    """Scores are N(1, 1) against N(0, 1), so the AUC is Phi(1 / sqrt 2). Groups hold half of it."""
    rng, units, trials = np.random.default_rng(0), np.repeat(np.arange(16), 15), 150
    truth, covered = units % 2, np.zeros(2)
    for _ in range(trials):
        scores = truth + (rng.normal(size=16)[units] + rng.normal(size=len(units))) * 0.5**0.5
        shares = 1 / (1 + np.exp(np.c_[scores, -scores]))
        for k, independent in enumerate([units, np.arange(len(units))]):
            _, low, high = evaluation(truth, shares, independent).estimates["auc", None]
            covered[k] += low <= 0.7602 <= high
    assert covered[0] / trials == pytest.approx(0.95, abs=3 * (0.95 * 0.05 / trials) ** 0.5)
    assert covered[1] / trials < 0.75
