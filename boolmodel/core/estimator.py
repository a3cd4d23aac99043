"""The base classes of all estimators, which follow scikit-learn's conventions from version 1.4 on.

scikit-learn is not a dependency. It is imported only in methods that make no sense without it.
"""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from functools import partialmethod
from typing import Any, TypeVar, cast

import numpy as np

from boolmodel.core import registry
from boolmodel.core.arrays import to_python
from boolmodel.core.records import field, require
from boolmodel.errors import BoolmodelError, check_choice

E = TypeVar("E", bound="Estimator")

METHODS = ("fit", "predict", "predict_proba", "score", "transform")
METADATA = {"masks": True, "groups": True, "sample_weight": None}
"""True for what is routed by default, since a result without its masks or groups would be wrong."""


class Estimator:
    """An object whose constructor only stores its settings, each under its own name."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        registry.register(cls)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name; with `deep`, those of inner estimators too, as `outer__inner`."""
        settings = {name: getattr(self, name) for name in _parameters(type(self))}
        for name, value in list(settings.items()):
            if deep and _has_settings(value):
                settings |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return settings

    def set_params(self: E, **settings: Any) -> E:
        """Change settings, named as `get_params` names them."""
        # Sorted, so that an inner estimator is replaced before its own settings are changed.
        for key, value in sorted(settings.items()):
            if key not in self.get_params():
                raise BoolmodelError(f"{type(self).__name__} has no setting {key!r}")
            name, _, inner = key.partition("__")
            if inner:
                getattr(self, name).set_params(**{inner: value})
            else:
                setattr(self, name, value)
        return self

    def check_settings(self) -> None:
        """Refuse settings that make no sense."""

    def settings_record(self) -> dict[str, Any]:
        """The kind and the settings as plain JSON data. A dict becomes a list of pairs."""
        self.check_settings()
        settings = {name: _json(value) for name, value in self.get_params(deep=False).items()}
        return {"kind": registry.kind_of(type(self)), "settings": settings}

    @classmethod
    def default_settings(cls) -> dict[str, Any]:
        """The settings that have a default, as `settings_record` would write them."""
        parameters = _parameters(cls).values()
        return {p.name: _json(p.default) for p in parameters if p.default is not p.empty}

    @classmethod
    def from_settings_record(cls: type[E], record: Any) -> E:
        """The unfitted estimator that `settings_record` described."""
        kind = registry.find(field(record, "kind", str), cls)
        settings = dict(field(record, "settings", dict))
        require(settings.keys() <= _parameters(kind).keys(), "'settings' has an unknown entry")
        if isinstance(pairs := settings.get("class_weight"), list):
            sound = all(type(p) is list and len(p) == 2 and np.isscalar(p[0]) for p in pairs)
            require(sound, "'class_weight' must list pairs of class and weight")
            settings["class_weight"] = dict(pairs)
        estimator = kind(**settings)
        estimator.check_settings()
        return estimator

    def get_metadata_routing(self) -> Any:
        """The metadata, such as masks, that a search or a pipeline passes to each method."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)  # a copy
        request = MetadataRequest(owner=type(self).__name__)
        for method in filter(lambda method: hasattr(self, method), METHODS):
            for name in METADATA.keys() & inspect.signature(getattr(self, method)).parameters:
                getattr(request, method).add_request(param=name, alias=METADATA[name])
        return request

    def _set_request(self: E, method: str, **aliases: bool | str | None) -> E:
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            check_choice(f"the metadata of {method}", name, getattr(request, method).requests)
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request: Any = request  # scikit-learn's `clone` keeps an attribute so named.
        return self

    set_fit_request = partialmethod(_set_request, "fit")
    set_predict_request = partialmethod(_set_request, "predict")
    set_predict_proba_request = partialmethod(_set_request, "predict_proba")
    set_score_request = partialmethod(_set_request, "score")
    set_transform_request = partialmethod(_set_request, "transform")

    def __repr__(self) -> str:
        defaults = _parameters(type(self))
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params(deep=False).items()
            if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


class Classifier(Estimator):
    """An estimator that has `classes_` once it is fitted."""

    _estimator_type = "classifier"  # Before version 1.6, scikit-learn looks for this.

    def check_fitted(self) -> None:
        if not hasattr(self, "classes_"):
            raise BoolmodelError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _repr_html_(self) -> str | None:
        return registry.render("model", self) if hasattr(self, "classes_") else None

    def to_record(self) -> dict[str, Any]:
        """The fitted classifier as plain JSON data."""
        raise BoolmodelError(
            f"{self!r} cannot be saved as JSON; choose one of boolmodel's learners"
        )

    @classmethod
    def from_record(cls, record: Any) -> "Classifier":
        """The classifier that `to_record` described, with bit-identical predictions."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        """What the classifier accepts. Only scikit-learn calls this, so the import is safe."""
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(allow_nan=True, string=True),
        )


def _parameters(kind: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind).parameters


def _json(value: Any) -> Any:
    if isinstance(value, Mapping | list | tuple | range):
        return [_json(part) for part in (value.items() if isinstance(value, Mapping) else value)]
    return to_python(value)


def _has_settings(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def clone(estimator: E) -> E:
    """An unfitted estimator, ours or scikit-learn's, with the same settings.

    An object that does not state its settings is copied.
    """
    if hasattr(estimator, "__sklearn_clone__"):
        return cast(E, estimator.__sklearn_clone__())
    if not _has_settings(estimator):
        return deepcopy(estimator)
    settings = {
        name: clone(value) if _has_settings(value) else value
        for name, value in estimator.get_params(deep=False).items()
    }
    return type(estimator)(**settings)
