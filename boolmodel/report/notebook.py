"""Models and predictions as fragments of HTML, by which they display themselves in a notebook."""

from contextlib import suppress

from boolmodel.classifier import TextureClassifier
from boolmodel.classifier.table import TableClassifier
from boolmodel.classifier.wording import about_pixels, capitalised, features_of, listed, titles_of
from boolmodel.core.learner import Learner
from boolmodel.core.predictions import Predictions
from boolmodel.errors import BoolmodelError
from boolmodel.report import html
from boolmodel.report.html import Markup, tag
from boolmodel.report.models import about_counts
from boolmodel.report.tables import percent
from boolmodel.report.text import importances
from boolmodel.texture.descriptor import Feature

MOST_ROWS, MOST_FEATURES, MOST_LEAVES = 20, 10, 100
# Fixed background and text colours keep our pictures and tables readable in a dark theme.
STYLE = """
.boolmodel .paper { font: 15px/1.45 system-ui, sans-serif; background: #fff; padding: .3em }
.boolmodel .paper, .boolmodel .paper table { color: #222 }
.boolmodel .paper tr { background: none }
.boolmodel .drawing { max-height: 36em; overflow: auto; border: 1px solid #ddd }
.boolmodel .cut { max-width: 28em; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
"""


def fragment(*parts: object, style: str = "") -> Markup:
    """The parts on white paper. Each rule of the further `style` must start with `.boolmodel`."""
    return html.fragment([tag("style", Markup(STYLE + style)), tag("div", *parts, class_="paper")])


def definition(feature: Feature) -> Markup:
    """A feature's exact meaning and its name, in small print."""
    return tag("small", f"The {feature.meaning}. Its name is ", tag("code", feature.name), ".")


def model_html(model: TextureClassifier | TableClassifier | Learner) -> str:
    """The drawn learner if it is of a moderate size, and the features that count most."""
    steps = TableClassifier.around(model) if isinstance(model, Learner) else model
    classifier = TextureClassifier.around(steps)
    learner, titles = classifier.model_.learner_, titles_of(classifier)
    classes, used = listed(model.classes_.tolist(), MOST_ROWS), len(learner.attributes_used_)
    about = f" tells apart {classes}, by {used:,} feature{'s' * (used != 1)}."
    parts = [tag("p", tag("b", type(model).__name__), about), tag("p", tag("code", repr(model)))]
    # A scikit-learn classifier can neither be drawn nor name its features.
    with suppress(BoolmodelError):
        if learner.size_.get("trees", 1) == 1 and learner.size_.get("leaves", 0) <= MOST_LEAVES:
            drawing = learner.view("svg", 0, titles) if titles else learner.view("svg")
            parts.append(tag("div", Markup(drawing), class_="drawing"))
            if counts := about_counts(classifier):
                parts.append(tag("p", tag("small", f"{capitalised(counts)}.")))
    with suppress(BoolmodelError):
        parts += _features(classifier)
    return fragment(*parts)


def _features(classifier: TextureClassifier) -> list[Markup]:
    """The features by importance, each of which opens to its definition. The last are folded."""
    features, rows = features_of(classifier), []
    for name, share in importances(classifier.model_.learner_).items():
        cell: object = name
        if feature := features.get(name):
            cell = tag("details", tag("summary", feature.title), definition(feature))
        rows.append((percent(share), cell))
    header, lesser = ["share of the decisions", "feature"], rows[MOST_FEATURES:]
    parts = [html.table(header, rows[:MOST_FEATURES], (1,))] if rows else []
    if lesser:
        summary = tag("summary", f"{len(lesser):,} more")
        parts.append(tag("details", summary, html.table(header, lesser, (1,))))
    size = classifier.profile_.pixel_size if classifier.profile_ else None
    return [*parts, *(tag("p", tag("small", sentence)) for sentence in about_pixels(size))]


def predictions_html(answers: Predictions) -> str:
    """The first rows of the table that `predict` writes."""

    def shown(cell: object) -> object:
        if isinstance(cell, float):
            return "" if cell != cell else f"{cell:.3f}"
        return "" if cell is None else tag("div", cell, title=cell, class_="cut")

    columns = answers.columns()
    first = {name: cells[:MOST_ROWS] for name, cells in columns.items()}
    words = [k for k, cells in enumerate(first.values()) if any(type(c) is str for c in cells)]
    rows = zip(*(map(shown, cells) for cells in first.values()), strict=True)
    more = f"The first {MOST_ROWS} are shown; pandas.DataFrame(predictions.columns()) has all."
    parts = [tag("p", repr(answers)[1:-1]), html.table(list(first), rows, words)]
    return fragment(*parts, *[tag("p", tag("small", more))] * (len(answers) > MOST_ROWS))
