"""A whole model to read: its questions under their titles, and what each feature means."""

from boolmodel.classifier import TextureClassifier
from boolmodel.classifier.wording import about_pixels, features_of, glossary, titles_of
from boolmodel.core.learner import Learner
from boolmodel.report.tables import percent
from boolmodel.report.text import importances
from boolmodel.tree.learner import TreeLearner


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
