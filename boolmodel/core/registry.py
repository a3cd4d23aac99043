"""Find a class or a renderer by its *kind*, so that a lower layer need not import a higher one.

A class's kind is the name that a model file gives it.

A file can name only our own kinds and the classes that the program has defined. It can never cause
another module to be imported.
"""

from pkgutil import resolve_name
from typing import TypeVar

from boolmodel.errors import BoolmodelError

T = TypeVar("T")

BUILT_IN = {
    "minkowski": "boolmodel.texture.minkowski_curves:MinkowskiCurves",
    "random-set": "boolmodel.texture.random_set:RandomSet",
    "haralick": "boolmodel.texture.haralick:Haralick",
    "c45": "boolmodel.tree.c45:C45",
    "bagging": "boolmodel.tree.ensembles:Bagging",
    "boosting": "boolmodel.tree.ensembles:Boosting",
    "discriminant": "boolmodel.linear.discriminant:Discriminant",
    "sum-tree": "boolmodel.linear.sum_tree:SumTree",
    "committee": "boolmodel.linear.committee:Committee",
    "table-classifier": "boolmodel.classifier.table:TableClassifier",
    "texture-classifier": "boolmodel.classifier.model:TextureClassifier",
}
RENDERERS = {
    "model": "boolmodel.report.notebook:model_html",
    "model text": "boolmodel.report.models:model_text",
    "explanation": "boolmodel.report.explanation:explanation_html",
    "predictions": "boolmodel.report.notebook:predictions_html",
    "evaluation": "boolmodel.report.evaluation:evaluation_html",
}
_defined: dict[str, type] = {}


def kind_of(cls: type) -> str:
    """The short name of one of our classes, or else the name of the class."""
    place = f"{cls.__module__}:{cls.__name__}"
    return next((kind for kind, home in BUILT_IN.items() if home == place), cls.__name__)


def register(cls: type) -> None:
    """Let model files name a user's class. Defining an estimator calls this."""
    if not cls.__module__.startswith("boolmodel."):
        _defined[cls.__name__] = cls


def find(kind: str, base: type[T]) -> type[T]:
    """The subclass of `base` that has this kind."""
    found = resolve_name(BUILT_IN[kind]) if kind in BUILT_IN else _defined.get(kind)
    if found is None or not issubclass(found, base):
        raise BoolmodelError(
            f"the model has the kind {kind!r:.60}, which is no known {base.__name__}; if it is "
            "a class of your own, define or import it in Python before you load the model"
        )
    return found


def render(kind: str, thing: object) -> str:
    """An object of this kind as text, or as a fragment of HTML for a notebook."""
    return str(resolve_name(RENDERERS[kind])(thing))
