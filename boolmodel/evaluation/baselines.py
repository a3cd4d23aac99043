"""What can be scored without any texture: by the size of an image alone, or by its brightness."""

import numpy as np

from boolmodel.core.arrays import Ints
from boolmodel.core.dataset import Dataset
from boolmodel.evaluation.folds import Folds
from boolmodel.evaluation.scores import Scores
from boolmodel.table import Table
from boolmodel.tree.c45 import C45

LEAVES_PER_CLASS = 4


def baselines(regions: Dataset, truth: Ints, n_classes: int, folds: Folds) -> dict[str, Scores]:
    """The scores of two small trees: one sees only each region's "size", one its "brightness".

    The rows of a table have neither, and give an empty result.
    """
    looks = [region.appearance for region in regions if region.appearance]
    if not looks:
        return {}
    sizes = np.array([(look.area, *look.shape[:2]) for look in looks], float)
    tables = {
        "size": Table.numeric(sizes, ["area", "height", "width"]),
        "brightness": Table.numeric(np.array([[look.brightness] for look in looks]), ["mean"]),
    }
    confusions = {name: np.zeros((n_classes, n_classes), int) for name in tables}
    for _, train, test in folds.splits():
        least = max(len(train) // (LEAVES_PER_CLASS * n_classes), 2)
        tree = C45(criterion="gain", min_cases=least, class_weight="balanced")
        for name, table in tables.items():
            predicted = tree.fit(table.rows(train), truth[train]).predict(table.rows(test))
            confusions[name] += Scores.count(truth[test], predicted, n_classes).confusion
    return {name: Scores(confusion) for name, confusion in confusions.items()}
