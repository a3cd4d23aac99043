"""The report of an evaluation: one HTML file with the verdict, pictures, scores and model."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from boolmodel.classifier import TextureClassifier
from boolmodel.classifier.wording import features_of, titles_of
from boolmodel.evaluation.results import Evaluation
from boolmodel.report import galleries, html, tables
from boolmodel.report.curves import calibration_chart, coverage_chart, roc_chart
from boolmodel.report.tables import Grid, Part, percent
from boolmodel.report.text import importances, settings_of

FEATURES, PICTURED_FEATURES = 12, 3
GROUPS = 40


def evaluation_page(title: str, result: Evaluation, classifier: TextureClassifier) -> str:
    """The whole report. `classifier` is the one scored, or is fitted on `result.training_rows`."""
    sections: dict[str, list[Any]] = {"The verdict": [*tables.verdict(result)]}
    if result.dataset.samples[0].image is not None:
        sections["Samples of each class"] = [*galleries.samples(classifier, result)]
    sections |= {
        "The worst mistakes": [*galleries.mistakes(classifier, result)],
        "Scores": [*_shown(tables.overview(result)), _GLOSSARY],
        "Each class": [
            "Test rows, summed over all runs. A cell's shade is its share of the true class.",
            *_shown([tables.confusion(result), tables.by_class(result)]),
        ],
        "How far to trust an answer": [_CURVES, _charts(result)],
        "Each group": [*_shown(tables.by_group(result, GROUPS))],
        "The model": [_origin(result), *_model(classifier)],
        "Important features": [*_features(classifier, result)],
        "Settings": [
            *tables.models(result),
            html.tag("p", html.tag("code", json.dumps(settings_of(classifier, result)))),
            "boolmodel is a research tool, not a medical device.",
        ],
    }
    return html.page(title, {heading: parts for heading, parts in sections.items() if parts})


def evaluation_html(result: Evaluation) -> str:
    """The verdict, scores and curves as a fragment of HTML, such as a notebook shows."""
    parts = [*tables.verdict(result), *tables.overview(result), tables.confusion(result)]
    return html.fragment([*_shown(parts), _charts(result)])


_GLOSSARY = (
    "The mean class accuracy is the share of right answers, taken for each class and averaged, so "
    "that a rare class counts as much as a common one. The AUC is the chance that a row of a class "
    "gets a higher probability of it than a row of another: 0.5 is guessing, and 1 is perfect. The "
    "calibration error is how far the stated confidence lies from the share of right answers."
)
_CURVES = (
    "A ROC curve shows how much of a class can be found for so many false alarms. Where the "
    "calibration curve lies below the diagonal, the model is surer than it should be. The last "
    "curve shows what is gained by leaving the least sure answers to a person."
)


def _shown(parts: Iterable[Part]) -> Iterator[object]:
    """Sentences as they are, and grids as tables with their cells shaded."""
    for part in parts:
        if not isinstance(part, Grid):
            yield part
            continue
        rows = [list(row) for row in part.rows]
        for row, shades in zip(rows, [] if part.shades is None else part.shades, strict=False):
            for column, shade in enumerate(shades, start=1):
                colour = "0 114 178" if shade > 0 else "213 94 0"
                look = f"background: rgb({colour} / {0.6 * abs(shade):.2f})"
                row[column] = html.tag("span", row[column], class_="shaded", style=look)
        yield html.table(part.header, rows, part.words)


def _charts(result: Evaluation) -> html.Markup:
    charts = (chart(result) for chart in (roc_chart, calibration_chart, coverage_chart))
    return html.row(*(html.tag("div", html.Markup(svg), class_="chart") for svg in charts))


def _origin(result: Evaluation) -> str:
    rows = len(result.training_rows)
    if result.review is not None:
        return "This is the model that was scored. Its numbers count its own training rows."
    if rows < len(result.truth):
        return (
            f"This model is learnt from the {rows:,} training rows only. The scores above come "
            "from the test rows; the numbers below count training rows, and are no scores."
        )
    return (
        f"This model is learnt from all {rows:,} rows, as the command train would. "
        "The scores above are not its own: they come from other models, made in the same way, "
        "each tested on rows that it had not seen."
    )


def _model(classifier: TextureClassifier) -> Iterator[object]:
    learner, declared = classifier.model_.learner_, features_of(classifier)
    if (trees := learner.size_.get("trees", 0)) > 1:
        yield f"It has {trees:,} trees. No one tree speaks for it, so none is drawn."
        return
    if not trees:
        yield "It is no tree. Shown are the largest terms of its linear part."
    titles = titles_of(classifier)
    yield html.tag("div", html.Markup(learner.view("svg", titles=titles)), class_="wide")
    rules = html.tag("pre", learner.view("rules", titles=titles))
    yield html.tag("details", html.tag("summary", "As rules"), rules)
    if classifier.profile_:
        rows = sorted((declared[n].title, declared[n].meaning, n) for n in learner.attributes_used_)
        glossary = html.table(["feature", "definition", "column"], rows, words=(0, 1, 2))
        yield html.tag("details", html.tag("summary", "What exactly each feature is"), glossary)


def _features(classifier: TextureClassifier, result: Evaluation) -> Iterator[object]:
    shares, runs = importances(classifier.model_.learner_), result.runs
    names, declared = list(shares)[:FEATURES], features_of(classifier)
    rows = [
        [
            html.tag("span", declared[n].title, title=declared[n].meaning) if declared else n,
            percent(shares[n]),
            f"{sum(n in run.features for run in runs)} of {len(runs)}",
            html.tag("small", n if declared else ""),
        ]
        for n in names
    ]
    yield "Their share of the decisions of the model above, and the runs that used them."
    yield html.table(["feature", "share", "runs", "column" if declared else ""], rows, (0, 3))
    if result.dataset.table is not None and result.dataset.samples[0].image is not None:
        for name in names[:PICTURED_FEATURES]:
            yield from galleries.feature_by_class(classifier, result, name)
