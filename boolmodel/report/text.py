"""Scores and tables as plain text."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from boolmodel.classifier import TextureClassifier
from boolmodel.classifier.table import as_table_classifier
from boolmodel.classifier.wording import in_microns
from boolmodel.core.learner import Learner
from boolmodel.evaluation.results import Evaluation
from boolmodel.report import tables
from boolmodel.report.tables import BASELINES, Grid, Part, decimal, percent
from boolmodel.texture.offer import declaration
from boolmodel.texture.records import descriptor_to_record

WIDTH = 100
GROUPS, FEATURES = 3, 5


def aligned(rows: Sequence[Sequence[object]], words: Sequence[int] = (0,)) -> str:
    """A table with the columns numbered in `words` set to the left, and the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{'<' if k in words else '>'}{width or ''}" for k, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in cells)


def evaluation_text(result: Evaluation) -> str:
    """The scores beside their baselines, by class and by group, and what they mean."""
    parts = [*tables.overview(result), tables.confusion(result), tables.by_class(result)]
    parts += [*tables.by_group(result, GROUPS), *tables.models(result)]
    if result.dataset.table is not None and len(result.runs) > 1:
        features = {a.name: declaration(a) for a in result.dataset.table.attributes}
        used = list(result.summary()["runs_using"])[:FEATURES]
        size = getattr(result.dataset[0].appearance, "pixel_size", None)
        titles = [in_microns(getattr(features[name], "title", name), size) for name in used]
        parts += ["Used most often:", *(f"  {title}" for title in titles)] if used else []
    verdict = [
        textwrap.fill(sentence.replace(" %", "\0%"), WIDTH) for sentence in tables.verdict(result)
    ]
    return _lines([*parts, "", *verdict]).replace("\0", " ")


def _lines(parts: Iterable[Part]) -> str:
    """Sentences on lines of their own, and each table between empty lines."""
    blocks = (
        f"\n{aligned([part.header, *part.rows], part.words)}\n" if isinstance(part, Grid) else part
        for part in parts
        if not isinstance(part, Grid) or part.rows
    )
    return "\n".join(blocks).replace("\n\n\n", "\n\n")


def comparison_text(results: dict[str, Evaluation]) -> str:
    """A row for each learner, all scored on the same folds."""
    header = ["learner", "mean class accuracy", "95 % interval", "error rate", "leaves", "depth"]
    rows = []
    for name, result in results.items():
        summary = result.summary()
        rows.append(
            [
                name,
                percent(result.mean_class_accuracy),
                " to ".join(map(percent, result.interval)),
                percent(result.error_rate),
                f"{summary['leaves']:,.1f}",
                f"{summary['depth']:.1f}",
                decimal(result.auc),
                f"{result.measurements_per_answer:,.1f}",
            ]
        )
    for name, scores in result.baselines.items():
        accuracy, error = percent(scores.mean_class_accuracy), percent(scores.error_rate)
        rows.append([BASELINES[name], accuracy, "", error, "", "", "", ""])
    table = aligned([[*header, "AUC", "measurements"], *rows])
    return f"Folds: {result.folds.method}\n\n{table}"


def importances(learner: Learner) -> dict[str, float]:
    """The importance of each feature by name, the largest first, without those of 0."""
    shares = learner.feature_importances_
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return {learner.attributes_[column].name: float(shares[column]) for column in order}


def settings_of(classifier: TextureClassifier, result: Evaluation) -> dict[str, Any]:
    """All that is needed, besides the input and the folds, to get the same result again."""
    steps = as_table_classifier(classifier.learner)
    kind = steps.learner if isinstance(steps.learner, str) else type(steps.learner).__name__
    settings = steps.get_params() | {"learner": kind}
    if result.dataset.samples[0].image is not None:
        settings["descriptors"] = descriptor_to_record(classifier.descriptor_)
        settings |= {"channel": classifier.channel, "page": classifier.page}
    return settings
