"""A fitted model to read, as text or as HTML for a notebook, with what its features mean."""

from contextlib import suppress

import numpy as np

from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.table import TableClassifier
from boolmodel.classifier.wording import (
    about_pixels,
    capitalised,
    features_of,
    glossary,
    listed,
    titles_of,
)
from boolmodel.core.learner import Learner
from boolmodel.errors import BoolmodelError
from boolmodel.report import html
from boolmodel.report.html import Markup, tag
from boolmodel.report.tables import percent
from boolmodel.texture.descriptor import Feature
from boolmodel.tree.c45 import TreeLearner

MOST_CLASSES, MOST_FEATURES, MOST_LEAVES = 20, 10, 100  # that a notebook shows at once


def model_text(classifier: TextureClassifier, format: str = "text", member: int = 0) -> str:
    """The learner in one of the formats of its `view`, or its features by "importance".

    Titles lead, and each feature's name is in a glossary below, or beside its title in a drawing.
    The text of a C4.5 tree keeps J48's layout, which has only names.
    """
    learner, titles = classifier.model_.learner_, titles_of(classifier)
    if format == "importance":
        return importance_text(classifier)
    if format == "text" and type(learner).view is Learner.view:
        return str(learner)  # A scikit-learn classifier has no view.
    if not titles or (format == "text" and isinstance(learner, TreeLearner)):
        return learner.view(format, member)
    if format in ("dot", "svg"):
        return learner.view(format, member, {n: f"{title} [{n}]" for n, title in titles.items()})
    text, features = learner.view(format, member, titles), features_of(classifier)
    if format == "python":
        return text
    shown = (features[name] for name, title in titles.items() if title in text)
    return "\n".join([text, *glossary(shown, classifier.image_profile().pixel_size)])


def importances(learner: Learner) -> dict[str, float]:
    """The importance of each feature by name, the largest first, without those of 0."""
    shares = learner.feature_importances_
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return {learner.attributes_[column].name: float(shares[column]) for column in order}


def importance_text(classifier: TextureClassifier) -> str:
    """Each feature that the model uses, with its share of the decisions, the largest first."""
    features = features_of(classifier)
    lines: list[str] = []
    for name, share in importances(classifier.model_.learner_).items():
        if feature := features.get(name):
            lines += f"{percent(share):>7}  {feature.title} [{name}]", f"{'':13}{feature.meaning}"
        else:
            lines.append(f"{percent(share):>7}  {name}")
    profile = classifier.profile_
    return "\n".join([*lines, *about_pixels(profile.pixel_size if profile else None)])


def about_counts(classifier: TextureClassifier) -> str:
    """A remark if the numbers at a tree's leaves are weights and not counts; else ""."""
    learner = classifier.model_.learner_
    if not (isinstance(learner, TreeLearner) and learner.class_weight):
        return ""
    return "the classes are weighted, so the numbers at the leaves are weights, not examples"


def definition(feature: Feature) -> Markup:
    """A feature's exact meaning and its name, in small print."""
    return tag("small", f"The {feature.meaning}. Its name is ", tag("code", feature.name), ".")


def model_html(model: TextureClassifier | TableClassifier | Learner) -> str:
    """The drawn learner if it is of a moderate size, and the features that count most."""
    classifier = TextureClassifier.around(model)
    learner, titles = classifier.model_.learner_, titles_of(classifier)
    classes, used = listed(model.classes_.tolist(), MOST_CLASSES), len(learner.attributes_used_)
    about = f" tells apart {classes}, by {used:,} {'feature' if used == 1 else 'features'}."
    parts = [tag("p", tag("b", type(model).__name__), about), tag("p", tag("code", repr(model)))]
    # A scikit-learn classifier, or a user's own learner, may have no view and no importances.
    with suppress(BoolmodelError):
        if learner.size_.get("trees", 1) == 1 and learner.size_.get("leaves", 0) <= MOST_LEAVES:
            drawing = learner.view("svg", 0, titles) if titles else learner.view("svg")
            parts.append(html.chart(drawing, "drawing"))
            if counts := about_counts(classifier):
                parts.append(tag("p", tag("small", f"{capitalised(counts)}.")))
    with suppress(BoolmodelError):
        parts += _importance_table(classifier)
    return html.fragment(*parts)


def _importance_table(classifier: TextureClassifier) -> list[Markup]:
    """The features by importance, each of which opens to its definition. The last are folded."""
    features, rows = features_of(classifier), []
    for name, share in importances(classifier.model_.learner_).items():
        cell: object = name
        if feature := features.get(name):
            cell = html.details(feature.title, definition(feature))
        rows.append((percent(share), cell))
    header, lesser = ["share of the decisions", "feature"], rows[MOST_FEATURES:]
    parts = [html.table(header, rows[:MOST_FEATURES], (1,))] if rows else []
    if lesser:
        parts.append(html.details(f"{len(lesser):,} more", html.table(header, lesser, (1,))))
    size = classifier.profile_.pixel_size if classifier.profile_ else None
    return [*parts, *(tag("p", tag("small", sentence)) for sentence in about_pixels(size))]
