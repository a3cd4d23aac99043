"""The conditions of a study, the mechanism that runs it, and the papers' experiments."""

import numpy as np
import pytest

from boolmodel import TableClassifier, sample_textures
from boolmodel.core.estimator import clone
from boolmodel.papers import study as mechanism
from boolmodel.papers.experiments import (
    BASIC,
    PAPER_TREE,
    PRESETS,
    Experiment,
    Point,
    Study,
    Trial,
    hep2_study,
    polyp_study,
    random_set,
)
from boolmodel.papers.study import plan_conditions, run_repeat
from boolmodel.table import Table
from boolmodel.texture.random_set import RandomSet


def plan(classes, groups=None, draws=(), copies=None, repeats=2, seed=0):
    copies = np.arange(len(classes)) if copies is None else copies
    return plan_conditions(draws, classes.tolist(), copies, groups, repeats, seed)


def random_table(rng, rows, slices):
    names = RandomSet(slices, features="basic").get_feature_names_out()
    return Table.numeric(rng.random((rows, len(names))), names)


def outcomes(trials, tables, classes, repeats):
    """What each repeat finds. The tables are given by S, and each S is a candidate."""
    candidates = {s: Trial(str(s)) for s in tables}
    points = [Point("", trial) for trial in [*trials, *candidates.values()]]
    study = Study("", "", {}, [], candidates, [Experiment("", "", points, "offered")])
    named = {str(s): table for s, table in tables.items()}
    return [run_repeat(study, named, classes, repeat) for repeat in repeats]


def test_both_kinds_of_fold_share_their_rows_and_only_one_keeps_groups_whole():
    classes, groups = (np.arange(400) % 4 == 3).astype(int), np.arange(400) // 100
    conditions, _ = plan(classes, groups, [(40, 20)])
    assert [(c.sample, c.folding) for c in conditions] == [
        (sample, folding) for sample in ("40 + 20", "all 400") for folding in ("random", "grouped")
    ]
    random, grouped = list(conditions.values())[:2]
    assert set(random[0].rows) != set(random[1].rows)
    for loose, whole in zip(random, grouped, strict=True):
        assert loose.rows.tolist() == whole.rows.tolist()
        assert np.bincount(classes[np.unique(loose.rows)]).tolist() == [40, 20]
        assert len(loose.folds.runs) == len(whole.folds.runs) == 4
        assert len(set(zip(groups[whole.rows], whole.folds.numbers[0], strict=True))) == 4
        assert len(set(zip(groups[loose.rows], loose.folds.numbers[0], strict=True))) > 4
    (found,) = outcomes(
        [], {2: random_table(np.random.default_rng(0), 400, 2)}, classes, random[:1]
    )
    assert found["majority"] == pytest.approx({"error": 1 / 3, "class_error": 1 / 2})


def test_copies_share_a_random_fold():
    conditions, _ = plan(np.arange(60) % 2, copies=np.arange(60) % 30)
    folds = conditions["all 60", "random"][0].folds.numbers[0]
    assert folds[:30].tolist() == folds[30:].tolist()


@pytest.mark.parametrize("groups", [None, np.zeros(40, int)])
def test_without_two_groups_there_are_no_grouped_folds(groups):
    conditions, remarks = plan(np.arange(40) % 2, groups)
    assert [c.folding for c in conditions] == ["random"]
    assert any("Grouped folds cannot be made" in remark for remark in remarks)


def test_a_sample_shrinks_in_proportion_or_is_dropped():
    classes = np.repeat([0, 1, 2], [50, 20, 20])
    conditions, remarks = plan(classes, draws=[(100, 20), (30, 30), (500, 20)])
    assert [c.sample for c in conditions] == ["50 + 2 x 10", "3 x 20", "all 90"]
    assert sum("too small" in remark for remark in remarks) == 3


def test_the_largest_class_gets_the_larger_part_of_a_sample():
    classes = np.repeat([0, 1], [100, 900])
    conditions, _ = plan(classes, draws=[(283, 61)])
    assert np.bincount(classes[conditions["283 + 61", "random"][0].rows]).tolist() == [61, 283]


def test_a_trial_scores_as_a_loop_over_its_folds_does():
    rng, classes = np.random.default_rng(0), np.repeat([0, 1, 2], [40, 30, 20])
    table = random_table(rng, 90, 2)
    table.values[:, 5] += classes / 2
    (repeats,) = plan(classes)[0].values()
    trial, columns = Trial("2", ".*_s1", preselect=90), table.columns(range(5, 10))
    for (_, folds, seed), found in zip(
        repeats, outcomes([trial], {2: table}, classes, repeats), strict=True
    ):
        tree, wrong, sizes = clone(PAPER_TREE).set_params(random_state=seed), np.zeros(90), []
        for _, train, test in folds.splits():
            model = TableClassifier(tree, balance="none", screen=False, preselect=90)
            fitted = model.fit(columns.rows(train), classes[train]).learner_
            wrong[test] = model.predict(columns.rows(test)) != classes[test]
            sizes += [[fitted.n_features_in_, len(fitted.attributes_used_), fitted.size_["depth"]]]
        expected = dict(zip(["offered", "used", "depth"], np.mean(sizes, axis=0), strict=True))
        expected["error"] = wrong.mean()
        expected["class_error"] = np.mean([wrong[classes == k].mean() for k in range(3)])
        assert found[trial] == pytest.approx(expected)
        assert found[trial]["offered"] < 5


def test_random_folds_flatter_where_only_the_group_can_be_learnt():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(10), 20)
    table = random_table(rng, 200, 1)
    table.values[:] = groups[:, None] + rng.random((200, 1)) / 2
    random, grouped = (
        [found[Trial("1")]["error"] for found in outcomes([], {1: table}, groups % 2, repeats)]
        for repeats in plan(groups % 2, groups)[0].values()
    )
    assert max(random) < 0.1
    assert min(grouped) > 0.5


def test_the_choice_of_s_sees_no_test_row(monkeypatch):
    rng, classes, groups = np.random.default_rng(0), np.arange(60) % 2, np.arange(60) // 20
    tables = {s: random_table(rng, 60, s) for s in (2, 4, 8)}
    tables[4].values[:, 0] += 2 * classes
    seen, compare = [], mechanism.compare_slices

    def watched(candidates, labels, inner_groups, *others):
        seen.append((candidates[2].values.tolist(), inner_groups.tolist()))
        return compare(candidates, labels, inner_groups, *others)

    monkeypatch.setattr(mechanism, "compare_slices", watched)
    _, grouped = plan(classes, groups, repeats=1)[0].values()
    (found,) = outcomes([], tables, classes, grouped)
    assert found["validated"]["slices"] == 4
    assert found["validated"]["error"] == found[Trial("4")]["error"] < found[Trial("2")]["error"]
    training = [train for _, train, _ in grouped[0].folds.splits()]
    assert seen == [(tables[2].values[rows].tolist(), groups[rows].tolist()) for rows in training]


def test_the_seed_settles_every_result():
    classes = np.arange(60) % 2
    tables = {2: random_table(np.random.default_rng(0), 60, 2)}

    def results(seed):
        conditions, _ = plan(classes, draws=[(20, 10)], seed=seed)
        trials = [Trial("2", balance="sample")]
        return [outcomes(trials, tables, classes, repeats) for repeats in conditions.values()]

    assert results(1) == results(1) != results(2)


def test_the_studies_measure_what_the_presets_do():
    images, _ = sample_textures(per_class=1, size=16)
    for study, trial in (
        (hep2_study(), Trial(random_set(12), BASIC)),
        (polyp_study(), Trial(random_set(12))),
    ):
        tables = {
            source: Table.numeric(each.transform(images), each.get_feature_names_out())
            for source, each in study.descriptors.items()
        }
        expected = PRESETS[f"{study.name}-paper"].descriptor.transform(images)
        assert trial in study.trials
        assert trial.features(tables).values.tolist() == expected.tolist()
    assert [len(table.names) for table in tables.values()] == [42, 84, 112, 26, 13]


def test_a_single_slice_has_its_own_twelve_features():
    study = hep2_study()
    (single,) = (e for e in study.experiments if e.name == "single")
    names = study.descriptors[random_set(12)].get_feature_names_out()
    tables = {random_set(12): Table.numeric(np.zeros((1, len(names))), names)}
    points = [point for point in single.points if point.curve == "one of 12 slices"]
    assert [p.method.features(tables).names for p in points] == names.reshape(12, 12).tolist()
