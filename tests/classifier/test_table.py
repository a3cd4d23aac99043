"""Pre-selection, outliers, balancing and tuning, and that none of them sees a test row."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from boolmodel import (
    C45,
    Bagging,
    BoolmodelError,
    MinkowskiCurves,
    TableClassifier,
    cross_validate,
    sample_textures,
)
from boolmodel.classifier.preprocessing import (
    best_gain,
    box_plot_fences,
    fenced,
    preselect,
    single_linkage,
    standardized,
)
from boolmodel.classifier.table import balanced_sample
from boolmodel.table import Attribute, Table
from boolmodel.texture.descriptor import Feature


def noisy(rows=120, columns=6, seed=0):
    """Two classes that the first column tells apart, mostly."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    X = rng.normal(size=(rows, columns))
    X[:, 0] += 2.5 * y
    return X, y


def test_single_linkage_equals_scipy():
    hierarchy = pytest.importorskip("scipy.cluster.hierarchy")
    values = standardized(np.random.default_rng(0).normal(size=(40, 25)).cumsum(axis=1))
    ours, theirs = single_linkage(values), hierarchy.linkage(values.T, "single")
    assert np.allclose(ours.heights, theirs[:, 2])
    for percent in 2.5, 30, 50, 80:
        flat = hierarchy.fcluster(theirs, percent / 100 * theirs[-1, 2], "distance")
        pairs = set(zip(ours.clusters(percent), flat, strict=True))
        assert len(pairs) == len(set(flat)) == len(set(ours.clusters(percent)))


def test_gain_worked_on_paper():
    column, classes = np.array([1, 2, 3, 4, np.nan]), np.array([0, 0, 1, 1, 0])
    assert best_gain(column, classes) == pytest.approx(4 / 5)
    assert best_gain(np.ones(5), classes) == 0


def test_preselection_keeps_the_most_informative_of_each_cluster():
    classes = np.arange(40) // 20
    exact = np.arange(40.0)
    blurred = exact.copy()
    blurred[[19, 20]] = 20, 19
    other = np.random.default_rng(0).random(40)
    table = Table(
        np.c_[1e6 * blurred, exact, other, classes],
        (
            Attribute("blurred"),
            Attribute("exact"),
            Attribute("other"),
            Attribute("word", ("a", "b")),
        ),
    )
    assert preselect(table, classes, 10) == [1, 2, 3]


def test_outliers_worked_on_paper():
    table = Table.numeric(np.array([[1, 2, 3, 4, 50, np.nan], [0, 0, 0, 0, 9, 0]]).T, "xy")
    fences = box_plot_fences(table)
    assert fences.tolist() == [[-1, -np.inf], [7, np.inf]]
    assert fenced(table, fences, "clip").values[4].tolist() == [7, 9]
    assert np.isnan(fenced(table, fences, "missing").values[:, 0]).tolist() == [0, 0, 0, 0, 1, 1]


def test_fences_come_from_the_training_rows():
    X, y = noisy()
    model = TableClassifier(C45(), outliers="missing").fit(X, y)
    far_off = np.full((3, 6), 1000.0)
    assert np.allclose(model.predict_proba(far_off), 0.5)


def test_a_balanced_sample_has_as_many_of_each_class():
    classes = np.repeat([0, 1, 2], [50, 7, 20])
    rows = balanced_sample(classes, np.random.default_rng(0))
    assert np.bincount(classes[rows]).tolist() == [7, 7, 7]
    assert len(set(rows)) == 21


@pytest.mark.parametrize("balance", ["weights", "sample"])
def test_balancing_finds_a_rare_class_and_every_row_is_still_tested(balance):
    rng = np.random.default_rng(0)
    y = (np.arange(600) < 60).astype(int)
    X = rng.normal(size=(600, 1)) + 1.2 * y[:, None]
    plain, balanced = (
        cross_validate(TableClassifier(C45(min_cases=10), balance=b), X, y, folds=3).scores
        for b in ("none", balance)
    )
    assert balanced.recall[1] > plain.recall[1] + 0.25
    assert balanced.confusion.sum(axis=1).tolist() == [540, 60]


def test_shuffled_labels_score_at_chance_with_selection_on():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(60, 20)), 10, axis=1) + rng.normal(0, 0.05, (60, 200))
    model = TableClassifier(preselect=20, outliers="clip")
    scores = [
        cross_validate(model, X, rng.permutation(60) % 2, folds=3).mean_class_accuracy
        for _ in range(12)
    ]
    assert np.mean(scores) == pytest.approx(0.5, abs=3 * np.std(scores, ddof=1) / 12**0.5)


def test_a_test_rows_label_cannot_reach_its_prediction():
    X, y = noisy()
    folds = np.arange(120) // 40
    model = TableClassifier(preselect=50, outliers="clip")
    before = cross_validate(model, X, y, folds=folds)
    after = cross_validate(model, X, np.where(folds == 0, 1 - y, y), folds=folds)
    assert np.array_equal(before.predicted[0, :40], after.predicted[0, :40])


def test_groups_stop_a_tree_from_scoring_by_recognising_them():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 10)
    X, y = rng.normal(size=(40, 3))[groups] + rng.normal(0, 0.01, (400, 3)), groups % 2
    assert cross_validate(C45(), X, y).mean_class_accuracy > 0.9
    low, high = cross_validate(C45(), X, y, groups=groups).interval
    assert low < 0.5 < high


@pytest.mark.parametrize("carries_over", [True, False])
def test_brightness_is_kept_only_if_it_carries_over_to_new_groups(carries_over):
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(24), 15)
    y = groups % 2
    brightness = rng.normal(size=24)[groups] + 6 * y * carries_over
    X = np.c_[brightness, rng.normal(size=360) + 1.5 * y, brightness]
    declared = Feature("level", "mean grey", confounder="absolute brightness")
    table = Table(X[:, :2], (Attribute("level", feature=declared), Attribute("texture")))
    model = TableClassifier().fit(table, y, groups)
    assert model.left_out_ == ([] if carries_over else ["absolute brightness"])
    assert TableClassifier().fit(table, y).left_out_ == []
    assert (
        TableClassifier()
        .fit(Table.numeric(X[:, 1:], ["x", "absolute_grey50"]), y, groups)
        .left_out_
        == []
    )


def test_noisy_classes_get_larger_leaves_and_small_tables_standard_c45():
    X, y = noisy(rows=600)
    assert TableClassifier("tuned-c45").fit(X, y).learner_.min_cases > 2
    assert TableClassifier("tuned-c45").fit(X[:40], y[:40]).learner_.min_cases == 2


def test_columns_left_out_are_still_matched_by_position():
    X, y = noisy()
    X = np.c_[X[:, 1], X[:, 1], X[:, 0]]
    model = TableClassifier(C45(), preselect=10).fit(X, y)
    assert model.learner_.n_features_in_ == 2
    assert model.score(X, y) > 0.85


def test_an_executor_and_a_second_run_change_nothing():
    X, y = noisy()
    how = {"folds": 3, "repeats": 2, "seed": 5}
    with ThreadPoolExecutor(2) as pool:
        shared = cross_validate(Bagging(trees=9), X, y, executor=pool, **how)
    assert shared.summary() == cross_validate(Bagging(trees=9), X, y, **how).summary()
    assert shared.scores.confusion.sum() == 240


def test_one_class_and_missing_labels_are_refused():
    with pytest.raises(BoolmodelError, match="only one class"):
        cross_validate(C45(), np.eye(4), ["a"] * 4)
    with pytest.raises(BoolmodelError, match="row 3 has no label"):
        cross_validate(C45(), np.eye(4), ["a", "b", None, "a"])


def test_a_model_of_a_table_with_superseded_features_does_not_need_them():
    (images, labels), descriptor = sample_textures(per_class=3, size=32), MinkowskiCurves()
    names = list(descriptor.features_by_name())
    every = dict(zip(names, descriptor.transform(images, features=names).T, strict=True))
    live = {name: every[name] for name in descriptor.get_feature_names_out()}
    model = TableClassifier(C45()).fit(every, labels)
    assert len(live) < len(every)
    assert model.predict_proba(live).tolist() == model.predict_proba(every).tolist()
