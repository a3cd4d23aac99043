"""The curves of an evaluation as charts: ROC, calibration, and error against the share answered."""

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.evaluation.results import Evaluation
from boolmodel.report.charts import COLOURS, Panel, Series, line_chart
from boolmodel.report.tables import decimal

FEWEST_ANSWERS = 10  # An error rate of fewer is too noisy to draw.


def roc_chart(result: Evaluation) -> str:
    """A curve for each class against the rest; of many classes, those with the least area."""
    curves = [(roc.auc, k, roc) for k, roc in enumerate(result.rocs()) if not np.isnan(roc.auc)]
    shown = sorted(sorted(curves)[: len(COLOURS)], key=lambda curve: curve[1])
    series = [
        _series(f"{result.classes[k]!s:.30}, {decimal(auc)}", 1 - roc.specificity, roc.sensitivity)
        for auc, k, roc in shown
    ]
    title = "ROC curves and AUC" + f": the {len(shown)} worst" * (len(shown) < len(curves))
    axes = "false alarms, 100 - specificity (%)", "sensitivity (%)"
    return line_chart([Panel(title, *axes, series, diagonal=True)])


def calibration_chart(result: Evaluation) -> str:
    """Accuracy against confidence. Below the diagonal, the model is too sure of itself."""
    bins = result.calibration
    enough = bins.rows >= min(FEWEST_ANSWERS, bins.rows.max())
    series = [_series("", bins.confidence[enough], bins.accuracy[enough])]
    axes = "confidence (%)", "answers that are right (%)"
    return line_chart([Panel("Calibration", *axes, series, diagonal=True)])


def coverage_chart(result: Evaluation) -> str:
    """The error rate if only the surest answers are given."""
    curve, count = result.coverage, len(result.answers.rows)
    enough = curve.answered >= min(FEWEST_ANSWERS / count, 1)
    series = [_series("", curve.answered[enough], curve.error_rate[enough])]
    axes = "share answered, the surest first (%)", "error rate (%)"
    return line_chart([Panel("Error against share answered", *axes, series)])


def _series(name: str, x: Floats, y: Floats) -> Series:
    """In per cent, and without the points that lie too near the one before to be seen."""
    points = 100 * np.array([x, y])
    moved = np.diff(np.rint(4 * points), prepend=np.inf).any(axis=0)
    return Series(name, *points[:, moved])
