"""What scikit-learn asks of an estimator beyond its settings. Versions from 1.4 are served.

scikit-learn is imported only in methods that make no sense without it.
"""

import inspect
import sys
from collections.abc import Callable
from functools import partialmethod, wraps
from importlib import import_module
from traceback import walk_stack
from typing import Any, TypeVar

import numpy as np

from boolmodel.errors import BoolmodelError, check_choice

R = TypeVar("R", bound="Routed")
T = TypeVar("T", bound="Transformer")

METHODS = ("fit", "predict", "predict_proba", "score", "transform")
METADATA = {"masks": True, "groups": True, "sample_weight": None}
"""True for what is routed by default, since a result without its masks or groups would be wrong."""


class Routed:
    """Metadata routing, by which a search or a pipeline passes masks and groups to each method."""

    def get_metadata_routing(self) -> Any:
        """What each method takes besides X and y."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)  # a copy
        request = MetadataRequest(owner=type(self).__name__)
        for method in filter(lambda method: hasattr(self, method), METHODS):
            for name in METADATA.keys() & inspect.signature(getattr(self, method)).parameters:
                getattr(request, method).add_request(param=name, alias=METADATA[name])
        return request

    def _set_request(self: R, method: str, **aliases: bool | str | None) -> R:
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


class Transformer:
    """`set_output`, by which `transform` gives a data frame."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "transform" in vars(cls):
            cls.transform = _with_set_output(cls.transform)  # type: ignore[attr-defined]

    def set_output(self: T, *, transform: str | None = None) -> T:
        """Make `transform` give a "pandas" or "polars" frame, unless `features` are picked."""
        if transform is not None:
            check_choice("transform", transform, ("default", "pandas", "polars"))
            self._sklearn_output_config = {"transform": transform}
        return self


def _with_set_output(transform: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a `transform` method so that it returns the data frame that `set_output` asks for."""

    @wraps(transform)
    def framed(self: Any, *images: Any, **options: Any) -> Any:
        table = transform(self, *images, **options)
        own = getattr(self, "_sklearn_output_config", {})
        library = own.get("transform") or _configured("transform_output")
        if library in (None, "default") or options.get("features") is not None:
            return table
        columns = zip(self.get_feature_names_out(), np.asarray(table).T, strict=True)
        return import_module(library).DataFrame(dict(columns))

    return framed


def check_masks_reach_scoring() -> None:
    """Refuse masks within a scikit-learn search that passes them to `fit` but not to `score`.

    An error in `score` would come too late: a search turns it into a score of NaN, and goes on.
    """
    if _configured("enable_metadata_routing") is False and any(
        frame.f_code.co_name == "_fit_and_score" for frame, _ in walk_stack(None)
    ):
        raise BoolmodelError(
            "scikit-learn would score without the masks; first call "
            "sklearn.set_config(enable_metadata_routing=True), or pass a dataset as X"
        )


def _configured(setting: str) -> Any:
    """One of scikit-learn's global settings; None if the program does not use scikit-learn."""
    sklearn = sys.modules.get("sklearn")
    return sklearn and sklearn.get_config().get(setting)
