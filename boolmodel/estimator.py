"""scikit-learn's conventions for settings, kept without importing it."""

import inspect
from typing import Any, TypeVar

from boolmodel.errors import BoolmodelError

E = TypeVar("E", bound="Estimator")


class Estimator:
    """An object whose constructor only stores its settings, each under its own name."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name; with `deep`, those of inner estimators too, as `outer__inner`."""
        settings = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        for name, value in list(settings.items()):
            if deep and isinstance(value, Estimator):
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

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params(deep=False).items()
            if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


def clone(estimator: E) -> E:
    """An unfitted estimator with the same settings."""
    settings = {
        name: clone(value) if isinstance(value, Estimator) else value
        for name, value in estimator.get_params(deep=False).items()
    }
    return type(estimator)(**settings)
