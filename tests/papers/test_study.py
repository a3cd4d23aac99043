"""The conditions of a study, the mechanism that runs it, and the papers' experiments."""

from dataclasses import astuple

import numpy as np
import pytest

from boolmodel import TableClassifier, sample_textures
from boolmodel.classifier.examples import as_dataset
from boolmodel.classifier.runs import validate
from boolmodel.cli.studies import study as mechanism
from boolmodel.core.estimator import clone
from boolmodel.papers.conditions import Draw, plan_conditions
from boolmodel.papers.experiments import BASIC, hep2_study, polyp_study
from boolmodel.papers.presets import PAPER_TREE, PRESETS
from boolmodel.papers.study import Trial, run_trials
from boolmodel.table import Table
from boolmodel.texture.random_set import RandomSet


def plan(classes, groups=None, draws=(), copies=None, repeats=2, seed=0):
    copies = np.arange(len(classes)) if copies is None else copies
    return plan_conditions(draws, classes.tolist(), copies, groups, repeats, seed)


def random_table(rng, rows, slices):
    names = RandomSet(slices, features="basic").get_feature_names_out()
    return Table.numeric(rng.random((rows, len(names))), names)


def test_both_kinds_of_fold_share_their_rows_and_only_one_keeps_groups_whole():
    classes, groups = (np.arange(400) % 4 == 3).astype(int), np.arange(400) // 100
    conditions, _ = plan(classes, groups, [Draw(40, 20)])
    assert [(c.sample, c.folding) for c in conditions] == [
        (sample, folding) for sample in ("40 + 20", "all 400") for folding in ("random", "grouped")
    ]
    random, grouped = conditions[:2]
    assert set(random.repeats[0].rows) != set(random.repeats[1].rows)
    for loose, whole in zip(random.repeats, grouped.repeats, strict=True):
        assert loose.rows.tolist() == whole.rows.tolist()
        assert np.bincount(classes[np.unique(loose.rows)]).tolist() == [40, 20]
        assert len(loose.folds.runs) == len(whole.folds.runs) == 4
        assert len(set(zip(groups[whole.rows], whole.folds.numbers[0], strict=True))) == 4
        assert len(set(zip(groups[loose.rows], loose.folds.numbers[0], strict=True))) > 4
    assert random.majority == pytest.approx({"error": 1 / 3, "class_error": 1 / 2})


def test_copies_share_a_random_fold():
    (condition,), _ = plan(np.arange(60) % 2, copies=np.arange(60) % 30)
    folds = condition.repeats[0].folds.numbers[0]
    assert folds[:30].tolist() == folds[30:].tolist()


@pytest.mark.parametrize("groups", [None, np.zeros(40, int)])
def test_without_two_groups_there_are_no_grouped_folds(groups):
    conditions, remarks = plan(np.arange(40) % 2, groups)
    assert [c.folding for c in conditions] == ["random"]
    assert any("Grouped folds cannot be made" in remark for remark in remarks)


def test_a_sample_shrinks_in_proportion_or_is_dropped():
    classes = np.repeat([0, 1, 2], [50, 20, 20])
    conditions, remarks = plan(classes, draws=[Draw(100, 20), Draw(30, 30), Draw(500, 20)])
    assert [c.sample for c in conditions] == ["50 + 2 x 10", "3 x 20", "all 90"]
    assert sum("too small" in remark for remark in remarks) == 3


def test_a_trial_scores_as_cross_validation_does():
    rng, classes = np.random.default_rng(0), np.arange(90) % 3
    table = random_table(rng, 90, 2)
    table.values[:, 5] += classes / 2
    (condition,), _ = plan(classes, draws=[])
    trial = Trial(2, ".*_s1", preselect=90)
    outcome = run_trials([trial], {2: table}, classes, [condition])[trial, condition]
    for number, (_, folds, seed) in enumerate(condition.repeats):
        tree = clone(PAPER_TREE).set_params(random_state=seed)
        model = TableClassifier(tree, balance="none", screen=False, preselect=90)
        expected = validate(
            model, as_dataset(table.columns(range(5, 10)), classes, images=False), folds
        ).summary()
        assert outcome.error[number] == pytest.approx(expected["error_rate"])
        assert outcome.class_error[number] == pytest.approx(1 - expected["mean_class_accuracy"])
        assert outcome.used[number] == pytest.approx(expected["features_used"])
        assert outcome.depth[number] == pytest.approx(expected["depth"])
        assert outcome.offered[number] < 5


def test_random_folds_flatter_where_only_the_group_can_be_learnt():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(10), 20)
    table = Table.numeric(groups[:, None] + rng.random((200, 1)) / 2, ["x"])
    conditions, _ = plan(groups % 2, groups)
    outcomes = run_trials([Trial("x")], {"x": table}, groups % 2, conditions)
    random, grouped = (outcomes[Trial("x"), condition].error for condition in conditions)
    assert random.max() < 0.1
    assert grouped.min() > 0.5


def test_the_choice_of_s_sees_no_test_row(monkeypatch):
    rng, classes, groups = np.random.default_rng(0), np.arange(60) % 2, np.arange(60) // 20
    tables = {s: random_table(rng, 60, s) for s in (2, 4, 8)}
    tables[4].values[:, 0] += 2 * classes
    seen, compare = [], mechanism.compare_slices

    def watched(rivals, labels, inner_groups, *others):
        seen.append((rivals[2].values.tolist(), inner_groups.tolist()))
        return compare(rivals, labels, inner_groups, *others)

    monkeypatch.setattr(mechanism, "compare_slices", watched)
    (_, grouped), _ = plan(classes, groups, repeats=1)
    outcome = run_trials([Trial("validated")], tables, classes, [grouped])
    assert outcome[Trial("validated"), grouped].slices.tolist() == [4]
    training = [train for _, train, _ in grouped.repeats[0].folds.splits()]
    assert seen == [(tables[2].values[rows].tolist(), groups[rows].tolist()) for rows in training]


def test_the_seed_settles_every_result():
    classes = np.arange(60) % 2
    tables = {2: random_table(np.random.default_rng(0), 60, 2)}

    def results(seed):
        conditions, _ = plan(classes, draws=[Draw(20, 10)], seed=seed)
        outcomes = run_trials([Trial(2, balance="sample")], tables, classes, conditions)
        return np.array([astuple(outcome) for outcome in outcomes.values()]).tolist()

    assert results(1) == results(1) != results(2)


def test_the_studies_measure_what_the_presets_do():
    images, _ = sample_textures(per_class=1, size=16)
    for study, trial in (hep2_study(), Trial(12, BASIC)), (polyp_study(), Trial(12)):
        tables = {
            source: Table.numeric(each.transform(images), each.get_feature_names_out())
            for source, each in study.descriptors.items()
        }
        expected = PRESETS[f"{study.name}-paper"].descriptor.transform(images)
        assert trial in study.trials
        assert trial.features(tables[12]).values.tolist() == expected.tolist()
    assert [len(table.names) for table in tables.values()] == [42, 84, 112, 26, 13]


def test_a_single_slice_has_its_own_twelve_features():
    study = hep2_study()
    (single,) = (e for e in study.experiments if e.name == "single")
    names = study.descriptors[12].get_feature_names_out()
    table = Table.numeric(np.zeros((1, len(names))), names)
    points = [point for point in single.points if point.curve == "one of 12 slices"]
    assert [p.trial.features(table).names for p in points] == names.reshape(12, 12).tolist()
