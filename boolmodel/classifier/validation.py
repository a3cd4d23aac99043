"""Cross-validation of any estimator, on images or on a table."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from boolmodel.classifier.examples import as_dataset, labelled, with_test
from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.runs import validate
from boolmodel.classifier.table import as_table_classifier
from boolmodel.core.arrays import Array
from boolmodel.core.dataset import Dataset
from boolmodel.errors import BoolmodelError, check_number
from boolmodel.evaluation.duplicates import duplicates
from boolmodel.evaluation.folds import check_plan, given_test_rows, make_folds
from boolmodel.evaluation.results import SPECIFICITY, Evaluation
from boolmodel.texture.batches import Images


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    masks: Images | None = None,
    *,
    groups: Any = None,
    folds: int | str | Sequence[Any] | Array | None = None,
    test_share: float | None = None,
    test: Dataset | None = None,
    repeats: int = 1,
    seed: int = 0,
    specificity: float = SPECIFICITY,
    executor: Executor | None = None,
) -> Evaluation:
    """Score an estimator on rows that it has not learnt from.

    A group is never split, nor is a part that the dataset's fold column sets apart. No copy or near
    copy of a test image is learnt from.

    Args:
        estimator: a `TextureClassifier`, a `TableClassifier`, a learner, or any scikit-learn
            classifier.
        X: a dataset; or images for a `TextureClassifier`, and a table for the others. Features are
            measured once.
        y, masks, groups: each row's class, mask and patient, unless the dataset holds them.
        folds: a number, "leave-one-out", or each row's fold. By default the dataset's own, or 10.
        test_share, test: ask for a single split instead, by a share or by a second dataset.
        repeats, seed: how often the folds are drawn, and from which seed.
        specificity: at which each class's sensitivity is given.
        executor: shares out the images and the folds.

    >>> from boolmodel import C45
    >>> result = cross_validate(C45(), [[x] for x in range(40)], [x < 20 for x in range(40)])
    >>> result.error_rate <= 0.05, result.folds.method
    (True, '10 stratified folds (seed 0)')
    """
    images = isinstance(estimator, TextureClassifier)
    classifier = estimator if images else TextureClassifier(learner=estimator)
    steps = as_table_classifier(classifier.learner)
    steps.check_settings()
    check_plan(folds, test_share, repeats, seed)
    check_number("specificity", specificity, 0, 1)
    dataset = as_dataset(X, y, masks, groups, images=images)
    if not isinstance(folds, Real | str | None):
        dataset, folds = as_dataset(dataset, folds=folds), None
    dataset = dataset if test is None else with_test(dataset, test)
    if any(s.is_test for s in dataset.samples) and (folds, test_share, repeats) != (None, None, 1):
        raise BoolmodelError("folds, a test share and repeats cannot be combined with a test set")
    regions = classifier.measure(labelled(dataset), fingerprints=True, executor=executor)

    is_test = np.array([region.is_test for region in regions.samples])
    if is_test.any():
        plan = given_test_rows(is_test, regions.groups, duplicates(regions))
    else:
        how: dict[str, Any] = {"test_share": test_share, "repeats": repeats, "seed": seed}
        if folds is None and test_share is None:
            how["folds"] = regions.folds
        else:
            how |= {"folds": folds, "apart": regions.folds}
        plan = make_folds(
            regions.labels, groups=regions.groups, duplicates=duplicates(regions), **how
        )
    return replace(validate(steps, regions, plan, executor=executor), specificity=specificity)
